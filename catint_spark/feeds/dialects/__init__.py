"""What particular systems mean by their exports. `catalog` lists them, and `reading` applies them."""
