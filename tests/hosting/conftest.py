import pytest
import trustme


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """A certificate authority of the tests' own, which a process trusts through `path`."""
    made = trustme.CA()
    made.path = str(tmp_path_factory.mktemp("authority") / "ca.pem")
    made.cert_pem.write_to_path(made.path)
    return made
