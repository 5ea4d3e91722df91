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
