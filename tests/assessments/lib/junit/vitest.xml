<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="7" failures="3" errors="0" time="0.050541499">
    <testsuite name="broken.test.mjs" timestamp="2026-12-27T12:22:31.666Z" hostname="sandbox" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="broken.test.mjs" name="broken.test.mjs" time="0">
            <failure message="Cannot find package &apos;absent-module&apos; imported from &apos;/work/project/broken.test.mjs&apos;" type="Error">
Error: Cannot find package &apos;absent-module&apos; imported from &apos;/work/project/broken.test.mjs&apos;
 ❯ broken.test.mjs:1:1

⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯
Serialized Error: { code: &apos;ERR_MODULE_NOT_FOUND&apos; }
Caused by: Error: Failed to load url absent-module (resolved id: absent-module) in /work/project/broken.test.mjs. Does the file exist?
 ❯ loadAndTransform node_modules/vite/dist/node/chunks/config.js:22907:33
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="tab.test.mjs" timestamp="2026-12-27T12:22:31.783Z" hostname="sandbox" tests="6" failures="2" errors="0" skipped="1" time="0.050541499">
        <testcase classname="tab.test.mjs" name="refunds &gt; are split" time="0.009062077">
        </testcase>
        <testcase classname="tab.test.mjs" name="refunds &gt; lose no penny £" time="0.036818966">
            <failure message="expected 999 to be 1000 // Object.is equality" type="AssertionError">
AssertionError: expected 999 to be 1000 // Object.is equality

- Expected
+ Received

- 1000
+ 999

 ❯ tab.test.mjs:4:47
            </failure>
        </testcase>
        <testcase classname="tab.test.mjs" name="refunds &gt; in euros" time="0">
            <skipped/>
        </testcase>
        <testcase classname="tab.test.mjs" name="refunds &gt; twice" time="0.000471661">
        </testcase>
        <testcase classname="tab.test.mjs" name="refunds &gt; twice" time="0.001388233">
            <failure message="boom" type="Error">
Error: boom
 ❯ tab.test.mjs:7:31
            </failure>
        </testcase>
        <testcase classname="tab.test.mjs" name="payments &gt; are split" time="0.000453494">
        </testcase>
    </testsuite>
</testsuites>
