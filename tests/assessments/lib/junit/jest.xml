<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="6" failures="2" errors="0" time="0.773">
  <testsuite name="refunds" errors="0" failures="2" skipped="1" timestamp="2026-12-27T12:22:35" time="0.538" tests="6">
    <testcase classname="refunds are split" name="refunds are split" time="0.002">
    </testcase>
    <testcase classname="refunds lose no penny £" name="refunds lose no penny £" time="0.004">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 1000
Received: 999
    at Object.toBe (/work/project/tab.test.js:3:47)
    at Promise.finally.completed (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at callAsyncCircusFn (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1774:10)
    at _callCircusTest (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1167:40)
    at _runTestInContext (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1103:3)
    at runTestWithContext (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:996:5)
    at _runTestsForDescribeBlockOnce (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1008:11)
    at _runTestsForDescribeBlock (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at _runTestsForDescribeBlockOnce (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1003:11)
    at _runTestsForDescribeBlock (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at run (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (/work/project/node_modules/jest-circus/build/runner.js:111:19)
    at runTestInternal (/work/project/node_modules/jest-runner/build/index.js:247:16)
    at runTest (/work/project/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="refunds in euros" name="refunds in euros" time="0">
      <skipped/>
    </testcase>
    <testcase classname="refunds twice" name="refunds twice" time="0.001">
    </testcase>
    <testcase classname="refunds twice" name="refunds twice" time="0.001">
      <failure>Error: boom
    at Object.&lt;anonymous&gt; (/work/project/tab.test.js:6:31)
    at Promise.finally.completed (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1834:28)
    at new Promise (&lt;anonymous&gt;)
    at callAsyncCircusFn (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1774:10)
    at _callCircusTest (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1167:40)
    at _runTestInContext (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1103:3)
    at runTestWithContext (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:996:5)
    at _runTestsForDescribeBlockOnce (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1008:11)
    at _runTestsForDescribeBlock (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at _runTestsForDescribeBlockOnce (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:1003:11)
    at _runTestsForDescribeBlock (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:824:5)
    at run (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:789:3)
    at runAndTransformResultsToJestFormat (/work/project/node_modules/jest-circus/build/jestAdapterInit.js:2300:21)
    at jestAdapter (/work/project/node_modules/jest-circus/build/runner.js:111:19)
    at runTestInternal (/work/project/node_modules/jest-runner/build/index.js:247:16)
    at runTest (/work/project/node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="payments are split" name="payments are split" time="0.001">
    </testcase>
  </testsuite>
</testsuites>