import pytest

BARCODE = "4006381333931"


def two(left, right, **both):
    rows = [side if isinstance(side, dict) else {"title": side} for side in (left, right)]
    return [{"provider": provider} | both | row for provider, row in zip("ab", rows, strict=True)]


@pytest.mark.parametrize(
    "titles",
    [
        ("Sony WH-1000XM4 Wireless Headphones", "sony wh1000xm4 noise cancelling headphones black"),
        ("Bosch GSR 12V-15 cordless drill", "Bosch Professional GSR12V15 Drill Driver"),
        ("Bertolli Olive Oil 1 L", "bertolli olive oil 1000ml"),
        ("Lavazza Rossa coffee beans 1kg", "Lavazza Rossa beans 1000 g"),
        ("Skippy peanut butter 16 oz", "Skippy Peanut Butter 454g"),
        ("Coca-Cola 12 x 330ml", "Coca Cola 330 ml 12-pack"),
        ("Pixel 8 128GB grey", "Pixel 8 128 GB Gray"),
        ("Vistel VT3200 32 inch TV", "Vistel VT3200 TV 80cm"),
        ("Nikon D3500 camera", "Nikon D3500 camera with case"),
    ],
)
def test_same_product(matched, titles):
    assert matched(two(*titles)).groups == [[0, 1]]


CONFLICTS = [
    ("Apple iPhone 13 64 GB", "Apple iPhone 13 256 GB", "the capacity differs"),
    ("Galaxy A54 8GB 128GB", "Galaxy A54 8GB 256GB", "the capacity differs"),
    ("Nike Club T-Shirt size M", "Nike Club T-Shirt size L", "the size differs"),
    ("Acme KT200 kettle black", "Acme KT200 kettle red", "the colour differs"),
    ("Bertolli Olive Oil 1 L", "Bertolli Olive Oil 500ml", "the volume differs"),
    ("Coca-Cola 330ml can", "Coca-Cola 330ml can 12-pack", "the pack differs"),
    ("Coca-Cola 330ml, one can", "Coca-Cola 330ml, 12 cans", "the pack differs"),
    ("Samsung Galaxy S23 SM-S911B", "Case for Samsung Galaxy S23 SM-S911B", "only one is an accessory"),
    ({"title": "Club tee", "size": "M"}, {"title": "Club tee", "size": "L"}, "the size differs"),
    ({"title": "Club tee", "color": "Navy"}, "Club tee white", "the colour differs"),
]


@pytest.mark.parametrize(("left", "right", "reason"), CONFLICTS)
def test_a_conflict_outranks_an_equal_barcode_and_goes_to_review(matched, left, right, reason):
    assert matched(two(left, right, price="10")).groups == [[0], [1]]
    result = matched(two(left, right, gtin=BARCODE))
    assert result.groups == [[0], [1]]
    assert result.reviews[0].endswith(f"kept apart: {reason}")


@pytest.mark.parametrize(
    "titles",
    [
        ("Sony WH-1000XM4 Wireless Headphones", "Sony WH-1000XM5 Wireless Headphones"),
        ("Apple iPhone 13 128GB", "Apple iPhone 14 128GB"),
        ("Apple iPhone 13 128GB", "Apple iPhone 13 Pro 128GB"),
        ("Fujifilm X100 camera", "Fujifilm X1000 camera"),
        ("Oakmere Slate SL-1853 Skillet 28cm", "Oakmere Slate SL-1853 Skillet 20 cm"),
        ("Heinz Tomato Ketchup 500ml", "Heinz Mayonnaise 500ml"),
    ],
)
def test_different_products(matched, titles):
    assert matched(two(*titles)).groups == [[0], [1]]


def test_a_kind_of_conflict_can_be_switched_off(matched):
    rows = two("Acme KT200 kettle black", "Acme KT200 kettle red")
    assert matched(rows, keep_apart=("size",)).groups == [[0, 1]]


@pytest.mark.parametrize("middle", ["Acme KT200 kettle", "Acme KT200 kettle black/red"])
def test_an_offer_between_two_variants_does_not_join_them(matched, middle):
    rows = [*two("Acme KT200 kettle black", "Acme KT200 kettle red"), {"provider": "c", "title": middle}]
    assert matched(rows).groups in ([[0, 2], [1]], [[0], [1, 2]])


def test_variants_of_one_parent_stay_apart(matched):
    rows = [{"provider": "a", "title": "Linen shirt LS100", "parent_id": "7"}] * 2
    groups = matched([*rows, {"provider": "b", "title": "Linen shirt LS100"}]).groups
    assert groups in ([[0, 2], [1]], [[0], [1, 2]])


def test_barcodes_match_whatever_their_padding(matched):
    rows = two({"title": "Facial tissues", "gtin": "036000291452"}, {"title": "Kleenex box", "gtin": "00036000291452"})
    result = matched(rows)
    assert result.groups == [[0, 1]]
    assert "gtin 1.00 (weight +20.00)" in result.reasons[0]


@pytest.mark.parametrize(
    "code", ["0000000000000", "1234567890128", "123456789012", "9999999999994", "2001234500003", "4006381333932", "N/A"]
)
def test_placeholder_internal_and_invalid_barcodes_prove_nothing(matched, code):
    assert matched(two("Garden hose", "Desk lamp", gtin=code)).groups == [[0], [1]]


def test_a_barcode_on_many_of_one_providers_products_proves_nothing(matched):
    titles = ["Garden hose", "Desk lamp", "Wool socks", "Frying pan", "Dog lead"]
    assert len(matched([{"provider": "a", "title": title, "gtin": BARCODE} for title in titles]).groups) == 5


@pytest.mark.parametrize("method", ["auto", "udd", "staged"])
@pytest.mark.parametrize("title", [None, "", " ", "N/A", "n.a.", "-", "Unknown"])
def test_blank_and_placeholder_titles_do_not_match(matched, title, method):
    assert matched(two(title, title, brand="Acme", price="5"), method=method).groups == [[0], [1]]


def test_a_provider_may_repeat_a_product(matched):
    rows = [
        *two("Weber Kettle grill 57cm", "Oral-B brush heads"),
        {"provider": "a", "title": "Weber kettle grill 57cm"},
    ]
    assert matched(rows).groups == [[0, 2], [1]]


def test_domains_are_matched_apart(matched):
    rows = [{"provider": p, "title": "Dune", "domain": domain} for domain in ("book", "film") for p in "ab"]
    assert matched(rows, method="staged").groups == [[0, 1], [2, 3]]
