<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="tab.SplitTest" time="0" tests="1" errors="0" skipped="0" failures="0">
  <properties>
    <property name="os.name" value="Linux"/>
    <property name="java.version.date" value="2025-04-15"/>
    <property name="java.version" value="17.0.15"/>
  </properties>
  <testcase name="even" classname="tab.SplitTest" time="0"/>
</testsuite>