"""What --check finds in the settings and files of access control."""

import pytest

from harness.commands import run_daemon

pytestmark = pytest.mark.crocket_only
each_daemon = pytest.mark.parametrize("program", ["mqbroker", "mqnamesrv"])

ACCOUNTS = "accounts:\n- accessKey: billing\n  secretKey: a-private-password\n"


@each_daemon
@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("authorizationEnabled=true", "needs authenticationEnabled"),
        ("aclEnable=true\nauthenticationEnabled=true", "replaces aclEnable"),
        ('initAuthenticationUser={"password":"hunter22"', "initAuthenticationUser must"),
    ],
)
def test_settings_that_would_stop_the_start_are_refused(tmp_path, program, config, cause):
    result = run_daemon(program, tmp_path, "--check", config=config)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert "hunter22" not in result.stderr


@each_daemon
@pytest.mark.parametrize("switch", ["aclEnable", "migrateAuthFromV1Enabled"])
def test_the_acl_file_is_read_and_nothing_is_written(tmp_path, program, switch):
    def check():
        return run_daemon(program, tmp_path, "--check", config=f"{switch}=true\naclFile={acl}")

    acl = tmp_path / "accounts.yml"
    missing = check()
    acl.write_text("accounts: [")
    for result in missing, check():
        assert result.returncode == 1
        assert acl.name in result.stderr
    acl.write_text(ACCOUNTS)
    assert check().stdout == "The settings are valid.\n"
    assert {path.name for path in tmp_path.iterdir()} == {acl.name, "test.conf"}
