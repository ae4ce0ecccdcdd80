"""Headers: their folded form, and the usual spellings of our columns."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(maxsize=16_384)
def field_name(header: str) -> str:
    """A header as a key of `fields`: `Weight (kg)` is `weight_kg`, and `g:color` is `color`."""
    text = unicodedata.normalize("NFKC", header).strip().lower().removeprefix("g:")
    return "_".join("".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text).split())


@lru_cache(maxsize=16_384)
def spelling(header: str) -> str:
    """What is left of a header without case, accents and spacing, so that `productName` is `Product name`."""
    return re.sub(r"[_\u0300-\u036f]", "", unicodedata.normalize("NFKD", field_name(header)))


# Our columns, each with its spellings, best first. A spelling also counts with one of _PREFIXES before it.
_SPELLINGS = {
    "id": """
        id handle_and_options variant_id product_id item_id offer_id sku sku_id sku_code seller_sku merchant_sku
        merchant_product_id aw_product_id article_id listing_id unique_id uniq_id product_code item_code article_code
        item_number item_no product_number product_no article_number article_no art_no art_nr stock_code asin tcin pid
        artikelnummer artikel_nr produktnummer artikelnr varenummer codigo codice reference referencia ref code
        identifier uid uuid object_id entity_id артикул""",
    "title": """
        title product_name name item_name product display_name full_name post_title item titel produktname
        artikelname artikelbezeichnung bezeichnung titre nom nom_du_produit designation libelle titulo nombre
        nombre_del_producto producto nome nome_do_produto produto titolo prodotto naam productnaam namn navn nazwa
        nazwa_produktu nazev urun_adi название наименование 商品名 商品名称 상품명""",
    "description": """
        description long_description full_description body_html description_html desc post_content body
        short_description description_short about_product about details summary beschreibung produktbeschreibung
        artikelbeschreibung descripcion descricao descrizione omschrijving beschrijving beskrivning beskrivelse opis
        popis описание""",
    "brand": """
        brand brand_name brands manufacturer manufacturer_name vendor marke hersteller marque fabricant marca
        fabricante merk marka producent бренд производитель""",
    "category": """
        category category_path category_tree categories breadcrumb breadcrumbs category_name category_names
        merchant_category product_type category_hierarchy taxonomy google_product_category product_group kategorie
        kategorien warengruppe categorie categoria categorias kategori kategoria категория type""",
    "price": """
        price variant_price sale_price selling_price current_price final_price discounted_price discount_price
        special_price offer_price search_price price_amount price_value price_current offers_price regular_price
        unit_price retail_price price_incl_vat price_tax_included gross_price base_price actual_price list_price
        price_tax_excluded net_price original_price market_price mrp rrp msrp preis verkaufspreis prix prix_ttc precio
        preco prezzo prijs pris cena fiyat цена 価格 价格""",
    "currency": """
        currency currency_code price_currency currency_id offers_price_currency wahrung devise moneda moeda valuta
        waluta валюта""",
    "gtin": """
        gtin gtin13 gtin14 gtin12 gtin8 ean ean13 ean_code ean_number upc upc_code upc_a barcode variant_barcode
        barcodes upc_ean ean_upc gtin_ean ean_gtin upc_ean_code gtin_upc_ean_or_isbn isbn13 isbn code_barre
        code_barres code_ean codigo_de_barras штрихкод""",
    "mpn": """
        mpn manufacturer_part_number manufacturer_part_no manufacturer_number manufacturer_sku mfr_part_number
        mfr_part_no mfr_part mfg_part_number google_shopping_mpn part_number part_no model_number model_no
        herstellernummer herstellerartikelnummer""",
    "url": "url link page_url permalink deeplink merchant_deep_link aw_deep_link external_url href lien enlace ссылка",
    "image": """
        image image_link image_url variant_image variant_image_url image_src main_image main_image_url img_url
        img_link img images image_urls merchant_image_url base_image picture picture_url photo photo_url thumbnail
        thumbnail_url bild bild_url imagen imagem immagine""",
    "availability": """
        availability stock_status in_stock is_in_stock available is_available offers_availability verfugbarkeit
        disponibilite disponibilidad""",
    "published": "published is_published published_on_online_store active is_active enabled",
    "provider": "provider",
    "parent_id": "parent_id item_group_id parent_sku parent_product_id parent_asin parent",
    "source_category": "source_category",
    "deleted": "deleted is_deleted delete removed action operation op change_type status",
}
_PREFIXES = ("product", "item", "article")
_NEVER_PREFIXED = ("provider", "deleted")
INPUT_COLUMNS = tuple(_SPELLINGS)

# A path in several columns: the spellings of each level, from the top.
_LEVELS = (
    "department department_name division main_category master_category top_category parent_category hauptkategorie",
    "category category_name product_category kategorie categorie categoria aisle",
    "subcategory subcategory_name product_subcategory unterkategorie sous_categorie subcategoria",
    "subsubcategory subcategory2 article_type product_type type",
)
_NUMBERED_LEVEL = re.compile(
    r"(?:product)?(?:category|cat|kategorie|categorie|categoria)(?:name)?(?:level|lvl|l)?(\d)(?:name)?"
    r"|(?:level|l)(\d)(?:category)?(?:name)?"
)


def _ranks() -> dict[str, tuple[str, int]]:
    ranks = {
        spelling(word): (name, rank) for name, words in _SPELLINGS.items() for rank, word in enumerate(words.split())
    }
    prefixed = {
        prefix + word: (name, rank)
        for word, (name, rank) in ranks.items()
        for prefix in _PREFIXES
        if name not in _NEVER_PREFIXED
    }
    return prefixed | ranks


_RANKS = _ranks()
_LEVEL_OF = {spelling(word): level for level, words in enumerate(_LEVELS) for word in words.split()}
_CURRENCY_SUFFIX = re.compile(r"_(?:in_)?(usd|eur|gbp|inr|chf|cad|aud|nzd|sgd|jpy|cny|sek|nok|dkk|pln|czk|brl|mxn)$")
_QUALIFIER = re.compile(r"_(?:en|de|fr|es|it|nl|pt|pl|sv|en_us|en_gb|x_y_z|required|optional|text|0_1)$")


def currency_in(header: str) -> str | None:
    """The currency that a header like `Price (EUR)` states."""
    found = _CURRENCY_SUFFIX.search(field_name(header))
    return found[1].upper() if found else None


@lru_cache(maxsize=16_384)
def meaning(header: str) -> tuple[str, int] | None:
    """Which of our columns a header stands for, and its rank among that column's spellings."""
    bare = _QUALIFIER.sub("", _CURRENCY_SUFFIX.sub("", field_name(header)))
    return _RANKS.get(spelling(header)) or _RANKS.get(spelling(bare))


def candidates(name: str, headers: Iterable[str]) -> list[str]:
    """The headers that stand for one of our columns, best first."""
    ranked = [
        (found[1], header != name, header) for header in headers if (found := meaning(header)) and found[0] == name
    ]
    return [header for *_, header in sorted(ranked)]


def level_of(header: str) -> int | None:
    """How deep in a category path a header like `Subcategory` or `Category 2` stands."""
    if numbered := _NUMBERED_LEVEL.fullmatch(spelling(header)):
        return _LEVEL_OF.get(spelling(header), len(_LEVELS) + int(numbered[1] or numbered[2]))
    return _LEVEL_OF.get(spelling(header))


def level_columns(headers: Iterable[str]) -> list[str]:
    """The headers that each hold one level of a path, from the top."""
    levels: dict[int, str] = {}
    for header in sorted(headers):
        if (level := level_of(header)) is not None:
            levels.setdefault(level, header)
    if 2 not in levels:  # a type is the last level only below a subcategory
        levels.pop(3, None)
    return [levels[level] for level in sorted(levels)]


def known_columns(cells: Iterable[str]) -> int:
    """How many of our columns these cells would name, as a header."""
    return len({found[0] for cell in cells if len(cell) < 100 and (found := meaning(cell))})


_OPTION = re.compile(
    r"(?:product|item|variant)?(?:colou?r|size|material|pattern|style|flavou?r|scent|capacity|volume|weight|packsize"
    r"|gender|condition|variant|option\d?|farbe|gro(?:ss|ß)e|couleur|taille|talla)(?:name|value)?"
)


def is_option(header: str) -> bool:
    """Whether a column tells the variants of a product apart."""
    return bool(_OPTION.fullmatch(spelling(header)))
