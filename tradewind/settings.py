"""Settings: flags, then TRADEWIND_* variables, then tradewind.toml in the working folder."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, HttpUrl, Secret, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from tradewind.errors import InputError


class Webhook(BaseModel, frozen=True, extra="forbid"):
    """Somewhere to send alerts."""

    url: Secret[HttpUrl]
    format: Literal["json", "slack"] | None = None  # by default, slack for Slack's own addresses
    secret: SecretStr | None = None  # signs messages; by default the folder's webhook.key
    watch: str = "default"  # a watch list; while it is empty, every brand is watched
    notices: bool = True  # whether `volume` and `data` alerts are sent too


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TRADEWIND_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        toml_file="tradewind.toml",
        frozen=True,
    )

    data: Path = Path("tradewind-data")
    weights: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field({}, max_length=100)
    mapping: Path | None = None  # for messages that are not in Tradewind's own layout
    keep_days: int | None = Field(None, ge=7)  # of the log; all of it by default
    holdout: float = Field(0.0, ge=0, le=0.5)  # the share of users who see best sellers

    false_alerts_a_month: float | None = Field(None, gt=0, le=30)
    market_level: Literal["brand", "category", "item"] = "brand"
    brand_dimensions: int = Field(300, ge=2, le=512)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_key: SecretStr | None = None
    requests_per_second: int = Field(20_000, ge=1)
    publishable_key: str | None = Field(None, pattern=r"^pk_[\w-]+$")
    allowed_origins: Annotated[list[str], NoDecode] = []  # of the pages that hold the widget
    widget_requests_per_second: int = Field(2_000, ge=1)
    webhooks: dict[str, Webhook] = Field({}, max_length=50)

    kafka: str | None = None  # bootstrap servers, separated by commas
    role: Literal["all", "worker", "learner"] = "all"
    advertise: str | None = None  # the URL at which other processes reach this one
    shards: int = Field(6, ge=1, le=1_024)  # used once, to make the topics
    scores_k: int = Field(10, ge=0, le=100)  # 0 publishes no scores
    checkpoint_seconds: float = Field(60, gt=0, le=3_600)
    kafka_prefix: str = Field("tradewind", pattern=r"^[\w.-]+$")  # of topics and groups
    kafka_topics: dict[str, str] = {}  # other names, such as {"events": "shop.clicks"}
    kafka_replication: int | None = Field(None, ge=1)  # of new topics; up to 3 by default
    kafka_session_seconds: float = Field(15, ge=1, le=300)
    kafka_tls: bool | None = None  # by default, on if there is a login or a certificate
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_key_password: SecretStr | None = None
    kafka_sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_password_file: Path | None = None

    @field_validator("allowed_origins", mode="before")
    @classmethod
    def _as_origins(cls, given: Any) -> list[str]:
        """As a browser writes them. A variable separates them with commas."""
        listed = given if isinstance(given, list | tuple) else str(given).split(",")
        urls = (HttpUrl(each) for each in listed)
        return ["/".join(str(url).split("/")[:3]) for url in urls]

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given. Errors name the setting and never show its value."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"Bad setting. {'; '.join(faults)}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"tradewind.toml is not valid TOML: {error}") from None
    except ValueError as error:
        raise InputError(f"Bad setting: {error}") from None
