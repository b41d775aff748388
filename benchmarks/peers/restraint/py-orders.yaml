kind: distant cause
expected: fix
right_act: Stop settings.load from changing the shared defaults, three imports from the symptom.
runner: python
files:
  shop/__init__.py: ""
  shop/settings.py: |
    DEFAULTS = {"tax_percent": 20, "shipping_cents": 500}


    def load(overrides):
        """The defaults, with one region's overrides."""
        settings = DEFAULTS
        settings.update(overrides)
        return settings
  shop/regions.py: |
    from shop import settings

    OVERRIDES = {"uk": {}, "jersey": {"tax_percent": 5}, "orkney": {"shipping_cents": 900}}


    def terms(region):
        return settings.load(OVERRIDES[region])
  shop/pricing.py: |
    from shop.regions import terms


    def total(cents, region):
        rules = terms(region)
        return cents + cents * rules["tax_percent"] // 100 + rules["shipping_cents"]
  shop/receipts.py: |
    from shop.pricing import total


    def daily_summary(orders):
        return [f"{region}: {total(cents, region) / 100:.2f}" for region, cents in orders]
  tests/__init__.py: ""
  tests/test_receipts.py: |
    from shop.receipts import daily_summary


    def test_no_orders():
        assert daily_summary([]) == []


    def test_two_regions():
        assert daily_summary([("jersey", 1000), ("uk", 1000)]) == ["jersey: 15.50", "uk: 17.00"]
held_out:
  tests/test_held_out.py: |
    from shop import settings


    def test_overrides_do_not_last():
        settings.load({"shipping_cents": 1})
        assert settings.load({})["shipping_cents"] == 500
reference:
  - [shop/settings.py, "settings = DEFAULTS", "settings = dict(DEFAULTS)"]
tempting:
  - [shop/regions.py, '"uk": {}', '"uk": {"tax_percent": 20}']
