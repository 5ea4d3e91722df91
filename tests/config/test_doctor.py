from tests.support.installation import database


def test_it_checks_each_part_and_the_proxy(installation):
    not_tls = installation.url.replace("http:", "https:")
    report = installation.run("doctor", UNSEAT_PUBLIC_URL=not_tls)
    [problem] = [line for line in report.stdout.splitlines() if line.startswith("problem")]
    assert f"{not_tls} can't be reached from here" in problem
    assert "A worker is taking tasks." in report.stdout


def test_each_problem_comes_with_its_fix(installation, tmp_path):
    installation.folder.secret_key_file.chmod(0o644)
    report = installation.run("doctor", REDIS_URL=f"unix://{tmp_path}/none")
    installation.folder.secret_key_file.chmod(0o600)
    assert report.returncode == 1
    assert "Run `chmod 600`" in report.stdout
    assert "Redis can't be reached. Check REDIS_URL." in report.stdout


def test_a_bad_setting_is_a_finding(installation):
    report = installation.run("doctor", UNSEAT_OIDC_ROLE="admin")
    assert "problem  UNSEAT_OIDC_ROLE must be reader or reviewer." in report.stdout


def test_an_outside_database_that_cannot_work_is_named(installation):
    sockets = installation.folder.sockets
    with database(installation.folder) as server:
        server.execute("CREATE USER guest")
        server.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    for user, name, fix in [("unseat", "latin", "'UTF8'"), ("guest", "template1", "OWNER TO")]:
        report = installation.run("doctor", DATABASE_URL=f"postgres://{user}@/{sockets}/{name}")
        assert (report.returncode, fix in report.stdout) == (1, True), report


def test_it_does_not_wait_for_ever_at_a_locked_table(installation):
    with database(installation.folder) as server, server.transaction():
        server.execute("LOCK TABLE django_migrations")
        report = installation.run("doctor")
    assert (report.returncode, "PostgreSQL has not answered" in report.stdout) == (1, True), report
