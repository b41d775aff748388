<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.CartTest" time="0.1" tests="7" errors="2" skipped="0" failures="3">
  <testcase name="opensSocket" classname="shop.CartTest" time="0">
    <flakyFailure message="port was busy" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: port was busy
	at shop.CartTest.opensSocket(CartTest.java:5)
</stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="addsPrices" classname="shop.CartTest" time="0.001">
    <failure message="expected:&lt;3&gt; but was:&lt;2&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<3> but was:<2>
	at shop.CartTest.addsPrices(CartTest.java:6)
]]></failure>
    <rerunFailure message="expected:&lt;3&gt; but was:&lt;2&gt;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: expected:<3> but was:<2>
	at shop.CartTest.addsPrices(CartTest.java:6)
]]></stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="divides" classname="shop.CartTest" time="0.001">
    <error message="no prices" type="java.lang.IllegalStateException">java.lang.IllegalStateException: no prices
	at shop.CartTest.divides(CartTest.java:7)
</error>
    <rerunError message="no prices" type="java.lang.IllegalStateException">
      <stackTrace>java.lang.IllegalStateException: no prices
	at shop.CartTest.divides(CartTest.java:7)
</stackTrace>
    </rerunError>
  </testcase>
  <testcase name="isEmpty" classname="shop.CartTest" time="0.001"/>
</testsuite>