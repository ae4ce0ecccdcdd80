"""Yandex Market's YML, whose offers name their category by an id."""

from typing import Any

from catint_spark.feeds.dialects.elements import Extract, Scan, as_paths, category_path, text_at


def prepare(scan: Scan) -> Extract:
    tree = {}
    for element in scan("categories"):
        tree = {node.get("id"): (text_at(node, "."), node.get("parentId")) for node in element.iter("category")}
        if tree:
            break

    def extract(offer: Any) -> dict[str, Any]:
        paths = (category_path(tree, text_at(node, ".")) for node in offer.iter("categoryId"))
        # An offer of the type `vendor.model` has its title in three parts.
        title = text_at(offer, "name") or text_at(offer, "concat(typePrefix, ' ', vendor, ' ', model)")
        return {"name": title, "category_path": as_paths(paths)}

    return extract
