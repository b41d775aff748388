<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="3" skipped="1" tests="5" time="1.070" timestamp="2026-12-25T11:18:52.716702+00:00" hostname="runner"><testcase classname="tests.test_cart" name="test_total" file="tests/test_cart.py" line="4" time="0.010"><failure message="assert 2 == 3&#10; +  where 2 = total([1, 2])">def test_total():
&gt;       assert total([1, 2]) == 3
E       assert 2 == 3
E        +  where 2 = total([1, 2])

tests/test_cart.py:6: AssertionError</failure></testcase><testcase classname="tests.test_cart.TestAverage" name="test_empty[no - prices]" file="tests/test_cart.py" line="9" time="0.003"><failure message="ZeroDivisionError: division by zero">self = &lt;tests.test_cart.TestAverage object at 0x7f8d37d6bfd0&gt;, prices = []

    @pytest.mark.parametrize("prices", [[]], ids=["no - prices"])
    def test_empty(self, prices):
&gt;       assert average(prices) == 0
               ^^^^^^^^^^^^^^^

tests/test_cart.py:12: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

prices = []

    def average(prices):
&gt;       return total(prices) / len(prices)
               ^^^^^^^^^^^^^^^^^^^^^^^^^^^
E       ZeroDivisionError: division by zero

shop/cart.py:7: ZeroDivisionError</failure></testcase><testcase classname="tests.test_cart" name="test_text" file="tests/test_cart.py" line="14" time="0.023"><failure message="AssertionError: assert 'a\nb\nc\n' == 'a\nx\nc\n'&#10;  &#10;    a&#10;  - x&#10;  + b&#10;    c">def test_text():
&gt;       assert "a\nb\nc\n" == "a\nx\nc\n"
E       AssertionError: assert 'a\nb\nc\n' == 'a\nx\nc\n'
E         
E           a
E         - x
E         + b
E           c

tests/test_cart.py:16: AssertionError</failure></testcase><testcase classname="tests.test_cart" name="test_fine" file="tests/test_cart.py" line="18" time="0.000" /><testcase classname="tests.test_cart" name="test_later" file="tests/test_cart.py" line="22" time="0.000"><skipped type="pytest.skip" message="later">/home/runner/work/shop/shop/tests/test_cart.py:23: later</skipped></testcase></testsuite></testsuites>