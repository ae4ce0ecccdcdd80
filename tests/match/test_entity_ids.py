from catint_spark.match.entity_ids import stable_ids


def frame(spark, groups):
    rows = [("shop", member, entity) for entity, members in groups.items() for member in members]
    return spark.createDataFrame(rows, "provider string, product_id string, entity_id string")


def test_ids_survive_merges_splits_and_returns(spark):
    live = {"same": "ab", "old": "c", "young-4": "de", "parted": "fgh", "gone": "i"}
    tonight = {"same": "abn", "x1": "cde", "x2": "fg", "parted": "h", "x3": "r", "gone": "z"}

    entities, events = stable_ids(frame(spark, tonight), frame(spark, live), frame(spark, {"back": "r"}), run_id=7)

    ids = {row.product_id: row.entity_id for row in entities.collect()}
    assert [ids[member] for member in "abncdefgr"] == ["same"] * 3 + ["old"] * 3 + ["parted"] * 2 + ["back"]
    assert ids["h"] != ids["z"]
    assert ids["h"].endswith("-7")
    assert ids["z"].endswith("-7")
    assert sorted(map(tuple, events.collect())) == [
        (7, "merge", "young-4", "old", 2),
        (7, "split", "parted", ids["h"], 1),
    ]
