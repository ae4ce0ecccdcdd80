"""The usual headers of our columns, in shops' exports and in several languages."""

# Our columns, each with its spellings, best first. A spelling also counts with one of PREFIXES before it.
SPELLINGS = {
    "id": """
        id handle_and_options variant_id product_id item_id handle_id offer_id sku sku_id sku_code seller_sku
        merchant_sku merchant_product_id aw_product_id article_id listing_id unique_id uniq_id product_code code_sku
        item_code article_code item_number item_no product_number product_no article_number article_no art_no art_nr
        stock_code asin tcin pid artikelnummer artikel_nr produktnummer artikelnr varenummer codigo codice reference
        referencia ref code identifier uid uuid object_id entity_id артикул""",
    "title": """
        title product_name name item_name product display_name full_name post_title item titel produktname
        artikelname artikelbezeichnung bezeichnung titre nom nom_du_produit designation libelle titulo nombre
        nombre_del_producto producto nome nome_do_produto produto titolo prodotto naam productnaam namn navn nazwa
        nazwa_produktu nazev urun_adi название наименование 商品名 商品名称 상품명""",
    "description": """
        description long_description full_description body_html description_html desc post_content body
        short_description description_short detail_desc about_product about details summary beschreibung
        produktbeschreibung artikelbeschreibung descripcion descricao descrizione omschrijving beschrijving
        beskrivning beskrivelse opis popis описание""",
    "brand": """
        brand brand_name brands manufacturer manufacturer_name vendor marke hersteller marque fabricant marca
        fabricante merk marka producent бренд производитель""",
    "category": """
        category category_path category_tree categories breadcrumb breadcrumbs category_name category_names
        categories_name merchant_category product_type category_hierarchy taxonomy google_product_category
        collection product_group kategorie kategorien warengruppe categorie categoria categorias kategori kategoria
        категория type""",
    "price": """
        price variant_price sale_price selling_price current_price final_price discounted_price discount_price
        special_price offer_price search_price price_amount price_value price_current offers_price regular_price
        unit_price retail_price price_incl_vat price_tax_included price_tax_incl start_price buy_it_now_price
        gross_price base_price actual_price list_price price_tax_excluded price_tax_excl net_price original_price
        market_price mrp rrp msrp preis verkaufspreis prix prix_ttc precio preco prezzo prijs pris cena fiyat цена
        価格 价格""",
    "currency": """
        currency currency_code price_currency price_currency_code prices_currency currency_id offers_price_currency
        price_currency_code prices_currency wahrung devise moneda moeda valuta waluta валюта""",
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
        img_link img images images_src images_url image_urls image_1 image_url_1 merchant_image_url base_image
        picture picture_url photo photo_url thumbnail thumbnail_url bild bild_url imagen imagem immagine""",
    "availability": """
        availability stock_status in_stock is_in_stock available is_available offers_availability verfugbarkeit
        disponibilite disponibilidad""",
    "published": "published is_published published_on_online_store active is_active enabled",
    "provider": "provider",
    "parent_id": "parent_id item_group_id parent_sku parent_product_id parent_asin parent",
    "source_category": "source_category",
    "deleted": "deleted is_deleted delete removed action operation op change_type status",
}
PREFIXES = ("product", "prod", "item", "article", "goods")
NEVER_PREFIXED = ("provider", "deleted")
INPUT_COLUMNS = tuple(SPELLINGS)

# A path in several columns: the spellings of each level, from the top.
LEVELS = (
    "department department_name division main_category master_category top_category parent_category hauptkategorie",
    "category category_name product_category kategorie categorie categoria aisle",
    "subcategory subcategory_name product_subcategory unterkategorie sous_categorie subcategoria",
    "subsubcategory subcategory2 article_type product_type type",
)
