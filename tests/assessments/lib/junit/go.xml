<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="2" errors="0" time="36.454829">
	<testsuite tests="5" failures="2" time="0.012000" name="example.com/tab" timestamp="2026-12-27T12:22:35Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/tab" name="TestRefunds/odd_penny" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestRefunds/odd_penny&#xA;    tab_test.go:6: got 999, want 1000&#xA;--- FAIL: TestRefunds/odd_penny (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/tab" name="TestRefunds" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestRefunds&#xA;--- FAIL: TestRefunds (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/tab" name="TestEuros" time="0.000000">
			<skipped message="=== RUN   TestEuros&#xA;    tab_test.go:8: in euros&#xA;--- SKIP: TestEuros (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.com/tab" name="TestSplit" time="0.000000"></testcase>
		<testcase classname="example.com/tab" name="TestRefunds/even" time="0.000000"></testcase>
	</testsuite>
</testsuites>