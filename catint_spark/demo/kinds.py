"""What the demo shop sells. The brands are made up."""

from typing import NamedTuple


class Kind(NamedTuple):
    category: str
    shelf: str  # where a provider files it
    nouns: str  # each list is comma-separated
    qualities: str
    options: str  # what its variants differ in
    price: int


COLOURS = "Black, White, Navy, Red, Green, Grey"
STORAGE = "64GB, 128GB, 256GB"

BRANDS = {
    "Electronics": "Voltari, Nexio, Brightwave, Kestrix, Lumora",
    "Home": "Hearthly, Copperlane, Tidewell, Oakmere",
    "Clothing": "Northfold, Marrowby, Tarn & Fell, Linwick",
    "Grocery": "Goldacre, Larkmead, Sunvale, Bramblewick",
    "Sports": "Stridex, Fellrun, Calmora",
}

# fmt: off
KINDS = [
    Kind("Electronics > Audio > Headphones", "Tech > Sound", "Headphones, Earbuds, Headset",
         "Wireless, Noise Cancelling, Over-Ear, Bluetooth, Foldable, In-Ear", COLOURS, 90),
    Kind("Electronics > Audio > Speakers", "Tech > Sound", "Speaker, Soundbar, Loudspeaker",
         "Portable, Bluetooth, Waterproof, Bookshelf, Deep Bass, Multiroom", COLOURS, 120),
    Kind("Electronics > Phones > Smartphones", "Tech > Mobile", "Smartphone, Mobile Phone",
         "Dual SIM, Unlocked, 5G, OLED, Fast Charging, Triple Camera", STORAGE, 450),
    Kind("Electronics > Phones > Phone Cases", "Tech > Mobile", "Phone Case, Phone Cover",
         "Shockproof, Silicone, Leather, Slim, Magnetic, Flip", COLOURS, 18),
    Kind("Electronics > Computers > Laptops", "Tech > Computing", "Laptop, Notebook, Ultrabook",
         "Backlit Keyboard, Touchscreen, Gaming, Lightweight, Convertible, Full HD", "256GB, 512GB, 1TB", 800),
    # Three kinds share one category, which the shop would do well to split.
    Kind("Electronics > Cameras", "Tech > Photo", "SLR Camera",
         "Optical Viewfinder, Kit Lens, Full Frame, Battery Grip", "", 900),
    Kind("Electronics > Cameras", "Tech > Photo", "Action Camera",
         "Helmet Mount, Waterproof, Wide Angle, Stabilised", "", 220),
    Kind("Electronics > Cameras", "Tech > Photo", "Instant Camera",
         "Film Pack, Selfie Mirror, Retro, Pocket Prints", COLOURS, 75),
    Kind("Home > Kitchen > Kettles", "Household > Appliances", "Kettle, Jug Kettle",
         "Cordless, Rapid Boil, Stainless Steel, Glass, Quiet, Limescale Filter", "1L, 1.5L, 1.7L", 35),
    Kind("Home > Kitchen > Coffee Machines", "Household > Appliances", "Coffee Machine, Espresso Maker",
         "Bean to Cup, Milk Frother, Pod, Filter, Pump, Stainless Steel", COLOURS, 180),
    Kind("Home > Kitchen > Pans", "Household > Cookware", "Frying Pan, Saucepan, Skillet, Wok",
         "Non-Stick, Cast Iron, Induction, Stainless Steel, Ceramic, Lidded", "20cm, 24cm, 28cm", 40),
    Kind("Home > Bedroom > Bedding", "Household > Textiles", "Duvet Cover, Fitted Sheet, Pillowcase",
         "Cotton, Linen, Percale, Brushed, Striped, Sateen", COLOURS, 30),
    Kind("Clothing > Tops > Shirts", "Fashion > Tops", "Shirt, T-Shirt, Polo Shirt",
         "Cotton, Linen, Long Sleeve, Short Sleeve, Striped, Slim Fit", COLOURS, 28),
    Kind("Clothing > Outerwear > Jackets", "Fashion > Coats", "Jacket, Coat, Parka",
         "Waterproof, Padded, Hooded, Wool, Quilted, Lightweight", "Size S, Size M, Size L", 110),
    Kind("Clothing > Footwear > Shoes", "Fashion > Shoes", "Shoes, Boots, Trainers",
         "Leather, Suede, Lace-Up, Cushioned, Slip-On, Rubber Sole", COLOURS, 70),
    Kind("Grocery > Drinks > Coffee", "Food > Hot Drinks", "Coffee Beans, Ground Coffee",
         "Arabica, Dark Roast, Decaf, Organic, Espresso, Single Origin", "250g, 500g, 1kg", 9),
    Kind("Grocery > Drinks > Tea", "Food > Hot Drinks", "Tea Bags, Loose Leaf Tea",
         "Jasmine, Chamomile, Peppermint, Organic, Breakfast, Decaf", "100g, 250g", 4),
    Kind("Grocery > Drinks > Juice", "Food > Cold Drinks", "Juice, Smoothie",
         "Apple, Mango, Pressed, Organic, Cranberry, Unsweetened", "330ml, 1L, 2L", 3),
]

# Providers sell these, and the shop has no category for them yet.
NEW_KIND = Kind("Sports > Yoga Mats", "Leisure > Fitness", "Yoga Mat, Pilates Mat",
                "Non-Slip, Cork, Extra Thick, Carry Strap, Roll-Up, Studio", COLOURS, 30)

# For clothing: each attribute's values, and the words that give them away.
ATTRIBUTES = {
    "audience": {"Men": "Men's, Gents", "Women": "Women's, Ladies", "Children": "Kids', Junior"},
    "style": {"Formal": "Tailored, Office, Smart", "Casual": "Relaxed, Weekend, Everyday",
              "Outdoor": "Trail, Hiking, Summit"},
}

LINES = ("Aero, Alder, Arc, Atlas, Bay, Birch, Breeze, Cedar, Comet, Cove, Crest, Dawn, Delta, Dune, Echo, Ember, "
         "Fern, Fjord, Flint, Glen, Grove, Halo, Harbour, Heath, Isle, Jade, Juno, Lark, Luna, Maple, Meadow, Mesa, "
         "Nova, Onyx, Opal, Orbit, Pebble, Pine, Quartz, Reef, Ridge, River, Sage, Slate, Terra, Vale, Vista, Willow")
# fmt: on
