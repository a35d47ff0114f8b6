<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="2" failures="2" skipped="2" tests="8" time="0.098" timestamp="2026-12-27T12:26:19.526751+00:00" hostname="sandbox"><testcase classname="" name="test_broken" time="0.000"><error message="collection failure">ImportError while importing test module '/work/project/test_broken.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
test_broken.py:1: in &lt;module&gt;
    import absent_module
E   ModuleNotFoundError: No module named 'absent_module'</error></testcase><testcase classname="test_tab.TestRefunds" name="test_split" time="0.000" /><testcase classname="test_tab.TestRefunds" name="test_penny" time="0.001"><failure message="AssertionError: lost £0.01&#10;assert 999 == 1000">self = &lt;test_tab.TestRefunds object at 0x7efe83e5f610&gt;

&gt;   def test_penny(self): assert 999 == 1000, "lost £0.01"
                          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   AssertionError: lost £0.01
E   assert 999 == 1000

test_tab.py:6: AssertionError</failure></testcase><testcase classname="test_tab" name="test_each[1]" time="0.001" /><testcase classname="test_tab" name="test_each[2]" time="0.001"><failure message="assert 2 == 1">n = 2

    @pytest.mark.parametrize("n", [1, 2])
&gt;   def test_each(n): assert n == 1
                      ^^^^^^^^^^^^^
E   assert 2 == 1

test_tab.py:8: AssertionError</failure></testcase><testcase classname="test_tab" name="test_skipped" time="0.000"><skipped type="pytest.skip" message="in euros">/work/project/test_tab.py:9: in euros</skipped></testcase><testcase classname="test_tab" name="test_expected" time="0.000"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="test_tab" name="test_fixture" time="0.000"><error message="failed on setup with &quot;RuntimeError: no database&quot;">@pytest.fixture
&gt;   def broken(): raise RuntimeError("no database")
                  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   RuntimeError: no database

test_tab.py:3: RuntimeError</error></testcase></testsuite></testsuites>