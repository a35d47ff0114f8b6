<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="refunds" time="0.008979" disabled="0" errors="0" tests="5" failures="2" skipped="1" hostname="sandbox">
		<testcase name="are split" time="0.001361" classname="test"/>
		<testcase name="lose no penny £" time="0.001618" classname="test" failure="999 == 1000">
			<failure type="testCodeFailure" message="999 == 1000">
Error [ERR_TEST_FAILURE]: 999 == 1000
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 999 == 1000
      at TestContext.&lt;anonymous> (file:///work/project/tab.test.mjs:4:42)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Promise.all (index 0)
      at async Suite.run (node:internal/test_runner/test:1135:7)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 999,
    expected: 1000,
    operator: '=='
  }
}
			</failure>
		</testcase>
		<testcase name="in euros" time="0.000228" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
		<testcase name="twice" time="0.000305" classname="test"/>
		<testcase name="twice" time="0.000195" classname="test" failure="boom">
			<failure type="testCodeFailure" message="boom">
[Error [ERR_TEST_FAILURE]: boom] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: boom
      at TestContext.&lt;anonymous> (file:///work/project/tab.test.mjs:7:31)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Suite.processPendingSubtests (node:internal/test_runner/test:526:7)
}
			</failure>
		</testcase>
	</testsuite>
	<testsuite name="payments" time="0.000616" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="sandbox">
		<testcase name="are split" time="0.000292" classname="test"/>
	</testsuite>
	<testcase name="later" time="0.000282" classname="test" failure="unfinished">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="unfinished">
[Error [ERR_TEST_FAILURE]: unfinished] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: unfinished
      at TestContext.&lt;anonymous> (file:///work/project/tab.test.mjs:10:34)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Suite.postRun (node:internal/test_runner/test:889:19)
      at Suite.run (node:internal/test_runner/test:1150:10)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7)
}
		</failure>
	</testcase>
	<testcase name="alone" time="0.000462" classname="test"/>
	<!-- tests 8 -->
	<!-- suites 2 -->
	<!-- pass 4 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 181.164521 -->
</testsuites>
