import io
import zipfile
from decimal import Decimal

import pytest

from catint_spark.errors import UserError

MAGENTO = """\
sku,store_view_code,product_type,categories,name,description,product_online,visibility,price,special_price,\
special_price_to_date,additional_attributes,configurable_variations
pan-s,fr,simple,,Poêle,,,,11,,,,
pan-s,,simple,,Pan S,,1,Not Visible Individually,10,8,1/31/01,"manufacturer=Acme,care=Wash, then dry,type=flat",
pan-l,,simple,,Pan L,,1,"Catalog, Search",20,18,,"ean=""4006381333931"",note=""a,b=c""\",
pan,,configurable,"Shop,Shop/Sale,Shop/Pots, Pans/Fry\\/Grill",Pan,Cast iron,2,"Catalog, Search",,,,,\
"sku=pan-s,size=S|sku=pan-l,size=L"
set,,grouped,,Set,,1,,,,,,
lid,fr,simple,Shop/Lids,Couvercle,,2,,3,,,,
"""


def test_magento(read):
    feed = read(MAGENTO)
    assert feed.columns("product_id", "title", "price", "parent_id", "published", "brand", "gtin") == [
        ("pan-s", "Pan S", 10, "pan", False, "Acme", None),
        ("pan-l", "Pan L", 18, "pan", True, None, "4006381333931"),
        ("lid", "Couvercle", 3, None, False, None, None),
    ]
    assert feed.columns("description", "categories")[0] == (
        "Cast iron",
        ["Shop > Pots, Pans > Fry/Grill", "Shop > Sale"],
    )
    assert {"size": "S", "care": "Wash, then dry", "option_type": "flat"}.items() <= feed["fields"][0].items()
    assert (feed["fields"][1]["note"], feed.report.skipped) == ("a,b=c", 3)


AMAZON = [
    ["TemplateType=fptcustom", "Version=2021", "", "", "", "", "", ""],
    ["Verkäufer-SKU", "Produktname", "Marke", "Hersteller-Barcode", "Barcode-Typ", "Preis", "Rolle", "Eltern-SKU"],
    [
        *("item_sku", "item_name", "brand_name", "external_product_id", "external_product_id_type"),
        *("standard_price", "parent_child", "parent_sku"),
    ],
    ["P", "Socke", "Acme", "", "", "", "Eltern", ""],
    ["P-1", "Socke rot", "", "036000291452", "UPC", "4,50", "Kind", "P"],
    ["P-2", "Socke blau", "", "B000000000", "ASIN", "4,50", "Kind", "P"],
]


def test_an_amazon_flat_file_as_text_or_among_its_workbooks_other_sheets(read, workbook):
    example = [*AMAZON[:3], ["X", "Beispiel", "", "", "", "1", "", ""]]
    saved = workbook(Felder=[["Name", "Beschreibung"], ["item_sku", "Ihre Nummer"]], Beispiel=example, Vorlage=AMAZON)
    for feed in (read("".join("\t".join(row) + "\n" for row in AMAZON)), read(saved, "a.xlsx")):
        assert feed.columns("product_id", "brand", "gtin", "price", "parent_id") == [
            ("P-1", "Acme", "036000291452", 4.5, "P"),
            ("P-2", "Acme", None, 4.5, "P"),
        ]
        assert feed.report.problems == {}


def test_amazons_newer_template(read):
    price = "purchasable_offer[marketplace_id=A]#1.our_price#1.schedule#1.value_with_tax"
    feed = read(
        "SKU\tItem Name\tBrand Name\tProduct Id Type\tProduct Id\tYour Price USD (Sell on Amazon, US)\n"
        "contribution_sku#1.value\titem_name[language_tag=en_US]#1.value\tbrand[language_tag=en_US]#1.value\t"
        f"amzn1.volt.ca.product_id_type\tamzn1.volt.ca.product_id_value\t{price}\n"
        "ABC123\tAn example\tSome brand\tUPC\t714532191586\t9.00\nS-1\tSock\tAcme\tUPC\t036000291452\t4.50\n"
    )
    assert feed.columns("product_id", "title", "gtin", "price") == [("S-1", "Sock", "036000291452", 4.5)]


def test_erpnexts_templates_are_no_products(read):
    feed = read(
        "Item Code,Item Name,Item Group,Has Variants,Variant Of,Disabled,Standard Selling Rate,Valuation Rate\n"
        "N,Nail,Fixings,1,,0,0,0\nN-1,Nail 20,Fixings,0,N,0,2,1\nN-2,Nail 30,Fixings,0,N,1,3,1\n"
    )
    assert feed.columns("product_id", "parent_id", "published", "price") == [
        ("N-1", "N", True, 2),
        ("N-2", "N", False, 3),
    ]


@pytest.mark.parametrize("row", ["item_number,product_name,selling_price", "Required,Required,Optional"])
def test_a_templates_second_header_is_no_product(read, row):
    feed = read(f"SKU,Title,Price\n{row}\n1,Name,2\n")
    assert (feed["title"], feed.report.skipped) == (["Name"], 1)


def price(amount, kind="net_list", more=""):
    return f'<PRODUCT_PRICE price_type="{kind}"><PRICE_AMOUNT>{amount}</PRICE_AMOUNT>{more}</PRODUCT_PRICE>'


BMECAT = f"""<BMECAT version="2005" xmlns="http://www.bmecat.org/bmecat/2005">
<HEADER><CATALOG><LANGUAGE>deu</LANGUAGE><CURRENCY>CHF</CURRENCY></CATALOG></HEADER><T_NEW_CATALOG>
<CATALOG_GROUP_SYSTEM>
 <CATALOG_STRUCTURE type="root"><GROUP_ID>1</GROUP_ID><GROUP_NAME>Katalog</GROUP_NAME></CATALOG_STRUCTURE>
 <CATALOG_STRUCTURE type="node"><GROUP_ID>2</GROUP_ID><GROUP_NAME>Elektro</GROUP_NAME><PARENT_ID>1</PARENT_ID>
 </CATALOG_STRUCTURE>
 <CATALOG_STRUCTURE type="leaf"><GROUP_ID>3</GROUP_ID><GROUP_NAME>Kabel</GROUP_NAME><PARENT_ID>2</PARENT_ID>
 </CATALOG_STRUCTURE></CATALOG_GROUP_SYSTEM>
<PRODUCT><SUPPLIER_PID>K1</SUPPLIER_PID>
 <PRODUCT_DETAILS><DESCRIPTION_SHORT lang="eng">Cable</DESCRIPTION_SHORT>
  <DESCRIPTION_SHORT lang="deu">Kabel</DESCRIPTION_SHORT><MANUFACTURER_PID>M-1</MANUFACTURER_PID>
  <INTERNATIONAL_PID type="gtin">4006381333931</INTERNATIONAL_PID><MANUFACTURER_NAME>Acme</MANUFACTURER_NAME>
 </PRODUCT_DETAILS>
 <PRODUCT_FEATURES><FEATURE><FNAME>Länge</FNAME><FVALUE>2</FVALUE><FUNIT>m</FUNIT></FEATURE></PRODUCT_FEATURES>
 <PRODUCT_ORDER_DETAILS><PRICE_QUANTITY>100</PRICE_QUANTITY></PRODUCT_ORDER_DETAILS>
 <PRODUCT_PRICE_DETAILS><VALID_END_DATE>2001-01-01</VALID_END_DATE>{price(50)}</PRODUCT_PRICE_DETAILS>
 <PRODUCT_PRICE_DETAILS><DATETIME type="valid_end_date"><DATE>2200-12-31</DATE></DATETIME>
  {price(300, "nrp")}{price(90, more="<LOWER_BOUND>500</LOWER_BOUND>")}{price("112.500")}</PRODUCT_PRICE_DETAILS>
 <MIME_INFO><MIME><MIME_TYPE>application/pdf</MIME_TYPE><MIME_SOURCE>k1.pdf</MIME_SOURCE></MIME>
  <MIME><MIME_TYPE>image/jpeg</MIME_TYPE><MIME_SOURCE>k1.jpg</MIME_SOURCE></MIME></MIME_INFO></PRODUCT>
<PRODUCT_TO_CATALOGGROUP_MAP><PROD_ID>K1</PROD_ID><CATALOG_GROUP_ID>3</CATALOG_GROUP_ID></PRODUCT_TO_CATALOGGROUP_MAP>
</T_NEW_CATALOG></BMECAT>"""


def test_bmecat(read):
    feed = read(BMECAT)
    assert feed.columns("product_id", "title", "brand", "mpn", "gtin", "category", "price", "currency", "image") == [
        ("K1", "Kabel", "Acme", "M-1", "4006381333931", "Elektro > Kabel", Decimal("1.125"), "CHF", "k1.jpg")
    ]
    assert (feed["fields"][0]["länge"], feed.report.valid_until) == ("2 m", "2201-01-01T00:00:00+00:00")
    assert read(BMECAT, columns={"title": "PRODUCT_DETAILS.MANUFACTURER_PID"})["title"] == ["M-1"]


def test_yandex(read):
    text = """<?xml version="1.0" encoding="windows-1251"?><yml_catalog><shop><name>Лавка</name>
    <categories><category id="2" parentId="1">Лампы</category><category id="1">Свет</category></categories><offers>
    <offer id="7" group_id="70" type="vendor.model" available="false"><price>90</price><oldprice>99</oldprice>
    <currencyId>RUR</currencyId><categoryId>2</categoryId><typePrefix>Лампа</typePrefix><vendor>Луч</vendor>
    <model>Л-1</model><vendorCode>L1</vendorCode><barcode>1</barcode><barcode>4006381333931</barcode>
    <param name="Мощность" unit="Вт">40</param><param name="Цена">низкая</param><disabled>true</disabled></offer>
    </offers></shop></yml_catalog>"""
    feed = read(text.encode("cp1251"))
    assert feed.columns("title", "category", "price", "currency", "gtin", "mpn", "parent_id", "published") == [
        ("Лампа Луч Л-1", "Свет > Лампы", 90, "RUB", "4006381333931", "L1", "70", False)
    ]
    assert feed["fields"][0]["мощность"] == "40 Вт"


def test_heureka(read):
    feed = read(
        """<SHOP xmlns="http://www.zbozi.cz/ns/offer/1.0"><SHOPITEM><ITEM_ID>a</ITEM_ID><ITEM_TYPE>bazar</ITEM_TYPE>
        <PRODUCT>Stan + dárek</PRODUCT><PRODUCTNAME>Stan</PRODUCTNAME><PRICE>1000</PRICE><PRICE_VAT>1 210,50</PRICE_VAT>
        <CATEGORYTEXT>Sport | Stany</CATEGORYTEXT><PRODUCTNO>S2</PRODUCTNO><ITEMGROUP_ID>g</ITEMGROUP_ID>
        <DELIVERY_DATE>0</DELIVERY_DATE><DELIVERY><DELIVERY_PRICE>99</DELIVERY_PRICE></DELIVERY>
        <PARAM><PARAM_NAME>Barva</PARAM_NAME><VAL>modrá</VAL></PARAM></SHOPITEM></SHOP>"""
    )
    assert feed.columns("product_id", "title", "category", "price", "mpn", "parent_id", "availability") == [
        ("a", "Stan", "Sport > Stany", 1210.5, "S2", "g", "in_stock")
    ]
    assert feed["fields"][0]["barva"] == "modrá"


def test_ceneo(read):
    feed = read(
        """<offers version="1"><group name="other"><o id="5" url="https://shop.example/5" price="9.50" avail="110">
        <cat>Dom/Kubki</cat><name>Kubek</name><desc>Duży</desc><imgs><main url="1.jpg"/><i url="2.jpg"/></imgs>
        <attrs><a name="Producent">Acme</a><a name="Kod_producenta">K-5</a><a name="Kolor">biały</a></attrs>
        </o></group></offers>"""
    )
    assert feed.columns("product_id", "category", "description", "brand", "mpn", "image", "availability") == [
        ("5", "Dom > Kubki", "Duży", "Acme", "K-5", "1.jpg", "preorder")
    ]
    assert feed["fields"][0]["kolor"] == "biały"


@pytest.mark.parametrize(
    ("title", "cause"),
    [
        (b"Salt & pepper", "bare &"),
        (b"a?b=1&c=2", "bare &"),
        (b"Salt&nbsp;mill", "entity that only HTML knows"),
        (b"Under < 5 kg", "bare <"),
        (b"Salt<br>mill", "tag is not closed"),
        (b"Salt\x0bmill", "control character"),
        (b"Th\xe9 vert", "encoding"),
    ],
)
def test_broken_xml_is_refused_with_its_line_and_cause(read, title, cause):
    with pytest.raises(UserError, match=f"line 3: the XML is not well-formed: .*{cause}") as refusal:
        read(b"<items>\n<item><id>1</id>\n<title>" + title + b"</title></item>\n</items>\n")
    assert "again" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"id": 1, "title": "Tea"},\n{"id": 2, "title": "Jam",}\n]', "line 3: the JSON is not valid"),
        ("<error><code>403</code></error>", "the XML has no products"),
    ],
)
def test_a_whole_file_is_not_said_to_be_cut_off(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_sheet_needs_no_name(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    rows = "".join(f"<table:table-row>{cell(a)}{cell(b)}</table:table-row>" for a, b in (("id", "title"), (1, "Tea")))
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        archive.writestr("content.xml", f"<office:spreadsheet><table:table>{rows}</table:table></office:spreadsheet>")
    assert read(saved.getvalue(), "a.ods")["title"] == ["Tea"]
