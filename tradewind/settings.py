"""Settings: flags, then TRADEWIND_* variables, then tradewind.toml in the working folder."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from tradewind.errors import InputError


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
