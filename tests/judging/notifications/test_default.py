from common import sealing
from tests.support import make


def test_a_reader_gets_the_default_in_one_query(api_as, django_assert_num_queries):
    provider = make.provider(sealed_key=sealing.seal("sk-hidden"))
    arm = make.arm("small", provider, temperature=0.2, system_prompt="Be brief.", budget_cap=4096)
    workload, reader = make.workload(arm, prompts=1), api_as(make.user("reader"))
    with django_assert_num_queries(1):
        response = reader.get(f"/api/v1/workloads/{workload.pk}/default/")
    default = response.json()
    assert (default["model"], default["provider"]["base_url"]) == ("small", provider.base_url)
    expected = {"temperature": 0.2, "system_prompt": "Be brief.", "max_tokens": 4096}
    assert expected.items() <= default["settings"].items()
    assert "sk-hidden" not in response.text
    assert provider.sealed_key not in response.text


def test_the_etag_holds_until_the_default_changes(api):
    workload = make.workload(prompts=1)
    url = f"/api/v1/workloads/{workload.pk}/default/"
    etag = api.get(url)["ETag"]
    for sent in (etag, f"W/{etag}"):  # a compressing proxy weakens it
        same = api.get(url, headers={"If-None-Match": sent})
        assert (same.status_code, same["ETag"], same.content) == (304, etag, b"")
    workload.incumbent = make.arm("new")
    workload.save()
    assert api.get(url, headers={"If-None-Match": etag}).json()["model"] == "new"
