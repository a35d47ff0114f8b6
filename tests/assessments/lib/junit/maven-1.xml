<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="tab.RefundTest" time="0.165" tests="3" errors="1" skipped="1" failures="1">
  <properties>
    <property name="os.name" value="Linux"/>
    <property name="java.version.date" value="2025-04-15"/>
    <property name="java.version" value="17.0.15"/>
  </properties>
  <testcase name="crash" classname="tab.RefundTest" time="0.028">
    <error message="boom" type="java.lang.IllegalStateException">java.lang.IllegalStateException: boom
	at tab.RefundTest.crash(RefundTest.java:1)
</error>
  </testcase>
  <testcase name="euros" classname="tab.RefundTest" time="0">
    <skipped message="in euros"/>
  </testcase>
  <testcase name="penny" classname="tab.RefundTest" time="0.003">
    <failure message="expected:&lt;1000&gt; but was:&lt;999&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<1000> but was:<999>
	at tab.RefundTest.penny(RefundTest.java:1)
]]></failure>
  </testcase>
</testsuite>