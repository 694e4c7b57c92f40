import pytest

from wsdm_adapt.config import load_config
from wsdm_adapt.errors import ConfigError

SITE = '[site]\nsitemap = "sitemap.xml"\n'


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "adapt.toml"
    path.write_text(text, encoding=encoding)
    return load_config(path)


def test_the_sitemap_is_the_only_required_key(tmp_path):
    config = load(tmp_path, SITE)
    assert config.policy.use == ["blend"]
    assert config.block.links == 5
    assert config.sessions.idle_seconds == 1800
    assert config.cache.shared


def test_paths_are_relative_to_the_file_wherever_the_process_moves(tmp_path, monkeypatch):
    (tmp_path / "adapt.toml").write_text(SITE)
    monkeypatch.chdir(tmp_path)
    config = load_config("adapt.toml")
    monkeypatch.chdir("/")
    assert config.resolve(config.store.url) == tmp_path / "adapt.db"


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    assert load(tmp_path, SITE.replace("\n", "\r\n"), "utf-8-sig") == load(tmp_path, SITE)


def test_one_string_stands_for_a_list_of_one(tmp_path):
    assert load(tmp_path, SITE + '[block]\nskip = "/cart*"').block.skip == ["/cart*"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SITE + "[block]\nlink = 3", "[block] has no key 'link'. Did you mean 'links'?"),
        (SITE + "[blok]\nlinks = 3", "there is no section [blok]. Did you mean 'block'?"),
        (SITE + "[Block]\nlinks = 3", "Did you mean 'block'?"),
        (SITE + "links = 3", "[site] has no key 'links'. It belongs under [block]."),
        ('sitemap = "s.xml"', "It belongs under [site]."),
        (SITE + "[policy]\nk = 3", "go under [policy.params]"),
        (SITE + "[cache]\nzebra = 1", "Choose from: shared, cdn_honours_private"),
        (SITE + '[block]\nlinks = "5"', "[block] links must be a whole number, without quotes"),
        (SITE + "[block]\nlinks = 0", "[block] links: must be greater than or equal to 1"),
        (SITE + '[cache]\nshared = "no"', "[cache] shared must be true or false"),
        (SITE + "[cache]\nshared = False", "line 4, column 10). Text goes in quotes; true and"),
        (SITE + '[block]\nskip = ["cart"]', "'cart' must be a path that starts with \"/\""),
        (SITE + '[block]\nplace = "<div>"', "[block] place: must be an element's id"),
        (SITE + "[policy.params]\nk = [1]", "[policy] params.k: must be a number, a string"),
        (SITE + '[consent]\ncookie = "c"', "cookie and pattern go together"),
        (SITE + '[consent]\ncookie = "c"\npattern = "("', "is not a regular expression"),
        ("[site]\nsitemap = “sitemap.xml”", "Use straight quotes"),
        ('[site]\nsitemap = "C:\\site\\map.xml"', "in single quotes"),
        ("", "[site] sitemap is required"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, text, expected):
    with pytest.raises(ConfigError) as error:
        load(tmp_path, text)
    assert str(error.value).startswith(str(tmp_path / "adapt.toml"))
    assert expected in str(error.value)


def test_every_mistake_is_reported_at_once(tmp_path):
    with pytest.raises(ConfigError) as error:
        load(tmp_path, SITE + "[block]\nlinks = -1\nheadng = 'x'\n[cache]\nshared = 0")
    assert len(str(error.value).splitlines()) == 3


def test_a_secret_is_never_repeated_in_an_error(tmp_path):
    with pytest.raises(ConfigError, match="secret") as error:
        load(tmp_path, SITE + "[sessions]\nsecret = 987654321")
    assert "987654321" not in str(error.value)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(ConfigError, match="line 4: not UTF-8"):
        load(tmp_path, SITE + '[block]\nheading = "À lire"', "cp1252")


def test_a_missing_file_says_what_to_write(tmp_path):
    with pytest.raises(ConfigError, match="no such configuration file"):
        load_config(tmp_path / "absent.toml")
