"""Every key of the configuration, with its type and default."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from wsdm_adapt.config.attributes import AttributeSources, check_selector
from wsdm_adapt.config.rules import RuleSection, by_pattern
from wsdm_adapt.config.values import (
    Constants,
    Controls,
    Function,
    GoalPatterns,
    KeptPages,
    OwnPath,
    Pattern,
    Patterns,
    PlaceName,
    RegularExpression,
    Secrets,
    Text,
    Texts,
    Token,
    UrlTemplate,
    WebAddress,
)
from wsdm_adapt.places import (
    MARKER,
    AttributeSelector,
    Position,
    Selectors,
    as_selector,
)


class Section(BaseModel):
    """A table of the TOML file. Unknown keys and values of another type are refused."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True
    )


class SiteSection(Section):
    """The keys of [site]."""

    sitemap: Text
    url_template: UrlTemplate = "/?label={label}"
    rewrite: dict[Pattern, Pattern] = {}
    renamed: dict[Text, Text] = {}
    hosts: Texts = []
    renders_pages: bool = False
    read_pages: bool = True

    @property
    def sitemap_is_in_app(self) -> bool:
        return self.sitemap.lower().startswith("app:")


class StoreSection(Section):
    """The keys of [store]."""

    url: Text = Field(default="adapt.db", repr=False)
    cache: Text | None = None
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None


class PolicySection(Section):
    """The keys of [policy]."""

    use: Annotated[Texts, Field(min_length=1)] = ["blend"]
    params: Constants = {}
    request_steps: Annotated[int, Field(ge=1)] = 20_000
    trigger_steps: Annotated[int, Field(ge=1)] = 100_000_000
    max_cells: Annotated[int, Field(ge=1)] = 500_000


class BlockSection(Section):
    """The keys of [block]."""

    links: Annotated[int, Field(ge=1, le=100)] = 5
    # None: the end of the page's own content. Otherwise MARKER, an id or a CSS selector.
    place: PlaceName | None = None
    position: Position = "end"
    heading: Text = "Suggested pages"
    layout: Literal["list", "cards"] = "list"
    template: Text | None = None
    translations: dict[str, dict[str, Text]] = {}
    skip: Patterns = []
    prefetch: bool = False
    shadow: bool = False

    @property
    def has_cards(self) -> bool:
        """Whether the block is shown as cards. A template comes before any layout."""
        return self.layout == "cards" and not self.template

    @property
    def selector(self) -> str:
        """The CSS selector that `place` stands for. Empty if it stands for none."""
        return as_selector(self.place) if self.place and self.place != MARKER else ""

    @model_validator(mode="after")
    def _position_has_an_element(self) -> Self:
        if self.position != "end" and not self.selector:
            raise ValueError("position needs an element: set place to an id or a CSS selector")
        return self


class EditorialSection(Section):
    """The keys of [editorial]."""

    exclude: Patterns = []
    allow: Patterns = []
    keep: KeptPages = []
    pin: dict[Pattern, Patterns] = {}
    boost: dict[Pattern, Annotated[float, Field(gt=0)]] = {}


class CacheSection(Section):
    """The keys of [cache]."""

    shared: bool = True
    cdn_honours_private: bool = False
    fragment: bool = False


class SessionsSection(Section):
    """The keys of [sessions]."""

    enabled: bool = True
    idle_minutes: Annotated[float, Field(gt=0, le=1440)] = 30
    secret: Secrets = Field(default=[], repr=False)
    secure: bool | None = None

    @property
    def idle_seconds(self) -> float:
        return self.idle_minutes * 60

    def wants_secure_cookie(self, is_https: bool, forwarded_proto: str) -> bool:
        if self.secure is None:
            return is_https or forwarded_proto.startswith("https")
        return self.secure


class ConsentSection(Section):
    """The keys of [consent]."""

    cookie: Text | None = None
    pattern: RegularExpression | None = None
    function: Function | None = None

    @model_validator(mode="after")
    def _one_whole_method(self) -> Self:
        # A banner sets its cookie on refusal too, so the cookie alone proves nothing.
        if (self.cookie is None) != (self.pattern is None):
            raise ValueError("cookie and pattern go together: set both")
        if self.cookie and self.function:
            raise ValueError("set either cookie and pattern, or function")
        return self


class PrivacySection(Section):
    """The keys of [privacy]. The first two have no effect: no visitor's page is learned from."""

    anonymous_cookies: Texts = []
    identity_headers: Texts = []
    is_private: Function | None = None


class GoalSection(Section):
    """The keys of [goal]."""

    # None: whether one of the policies asks for goal.
    enabled: bool | None = None
    pages: GoalPatterns = []
    # The site's own search: its path, the key of its query, and a CSS selector for one result.
    search_url: Pattern | None = None
    search_key: Text = "q"
    search_results: Annotated[str, AfterValidator(check_selector)] | None = None


class UnlistedSection(Section):
    """The keys of [unlisted]."""

    pages: Patterns = []
    # None: only under `wsdm-adapt serve`.
    not_found: bool | None = None


class ControlsSection(Section):
    """The keys of [controls]."""

    show: Controls = []
    stylesheet: OwnPath | None = None

    @model_validator(mode="after")
    def _words_have_a_page(self) -> Self:
        if "words" in self.show and "suggest" not in self.show:
            raise ValueError('"words" is on the page that Suggest opens: add "suggest" to show')
        return self


class OtherSitesSection(Section):
    """The keys of [other_sites]."""

    # By the name that visitors see.
    crawl: dict[Text, WebAddress] = {}
    max_pages: Annotated[int, Field(ge=1, le=20_000)] = 1000
    max_minutes: Annotated[float, Field(gt=0, le=1440)] = 10
    in_block: Annotated[int, Field(ge=0, le=10)] = 1
    searxng: WebAddress | None = None
    opensearch: WebAddress | None = None

    @property
    def endpoint(self) -> str | None:
        return self.searxng or self.opensearch

    @model_validator(mode="after")
    def _one_endpoint(self) -> Self:
        if self.searxng and self.opensearch:
            raise ValueError("set either searxng or opensearch")
        return self


class MetricsSection(Section):
    """The keys of [metrics]."""

    token: Token | None = Field(default=None, repr=False)


class GroupSection(Section):
    """The keys of [experiment.NAME]."""

    share: Annotated[float, Field(gt=0)] = 1
    block: bool = True
    # Without either, the group has the site's own policy.
    use: Texts = []
    params: Constants = {}


class Config(Section):
    """A site's whole configuration."""

    site: SiteSection
    languages: dict[str, Patterns] = {}
    audiences: dict[str, Patterns] = {}
    attributes: AttributeSources = {}
    store: StoreSection = Field(default_factory=StoreSection)
    policy: PolicySection = Field(default_factory=PolicySection)
    block: BlockSection = Field(default_factory=BlockSection)
    editorial: EditorialSection = Field(default_factory=EditorialSection)
    rules: Annotated[dict[Pattern, RuleSection], BeforeValidator(by_pattern)] = {}
    cache: CacheSection = Field(default_factory=CacheSection)
    sessions: SessionsSection = Field(default_factory=SessionsSection)
    consent: ConsentSection = Field(default_factory=ConsentSection)
    privacy: PrivacySection = Field(default_factory=PrivacySection)
    goal: GoalSection = Field(default_factory=GoalSection)
    unlisted: UnlistedSection = Field(default_factory=UnlistedSection)
    controls: ControlsSection = Field(default_factory=ControlsSection)
    other_sites: OtherSitesSection = Field(default_factory=OtherSitesSection)
    metrics: MetricsSection = Field(default_factory=MetricsSection)
    experiment: dict[Text, GroupSection] = {}

    _path: Path = PrivateAttr()

    @field_validator("experiment")
    @classmethod
    def _can_be_judged(
        cls, groups: dict[str, GroupSection], others: ValidationInfo
    ) -> dict[str, GroupSection]:
        goal, block, sessions = map(others.data.get, ("goal", "block", "sessions"))
        if len(groups) == 1:
            raise ValueError("needs two groups or more, each a table such as [experiment.control]")
        if groups and goal and not goal.pages:
            raise ValueError("is judged by goal pages: list their patterns in [goal] pages")
        if groups and ((block and block.shadow) or (sessions and not sessions.enabled)):
            raise ValueError("needs sessions, and cannot run in shadow mode")
        return groups

    @field_validator("other_sites")
    @classmethod
    def _endpoint_has_a_button(
        cls, sites: OtherSitesSection, others: ValidationInfo
    ) -> OtherSitesSection:
        controls = others.data.get("controls")
        if sites.endpoint and controls and "suggest" not in controls.show:
            raise ValueError('only Suggest asks the endpoint: add "suggest" to [controls] show')
        return sites

    def model_post_init(self, context: Any) -> None:
        self._path = context["path"]

    @property
    def path(self) -> Path:
        """The TOML file, as an absolute path: the host may change its directory later."""
        return self._path

    @property
    def needs_words(self) -> bool:
        """Whether something besides a policy works from the words of the site's pages."""
        return bool(self.controls.show or self.other_sites.crawl or self.goal.search_url)

    @property
    def selectors(self) -> Selectors:
        """The settings with which a page is read."""
        named = sorted(self.attributes.items())
        attributes = tuple(AttributeSelector(name, **dict(source)) for name, source in named)
        return Selectors(self.block.selector, attributes)

    def resolve(self, name: str) -> Path:
        """Return the path that a name in the TOML file stands for."""
        return self._path.parent / Path(name).expanduser()

    def with_store(self, url: str) -> Self:
        return self.model_copy(update={"store": self.store.model_copy(update={"url": url})})

    def with_fragments(self) -> Self:
        return self.model_copy(update={"cache": self.cache.model_copy(update={"fragment": True})})

    def with_not_found(self) -> Self:
        unlisted = self.unlisted.model_copy(update={"not_found": True})
        return self.model_copy(update={"unlisted": unlisted})

    def with_policy(self, use: list[str], params: dict[str, bool | float | str]) -> Self:
        policy = self.policy.model_copy(update={"use": use, "params": params})
        return self.model_copy(update={"policy": policy})
