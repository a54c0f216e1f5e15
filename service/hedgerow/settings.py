"""Every setting, once. Flags beat `HEDGEROW_*` variables, which beat the TOML file."""

import json
import os
import re
import tomllib
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from hedgerow.errors import UsageError

PREFIX = "HEDGEROW_"
# Kubernetes gives every pod such variables for each Service whose name starts with "hedgerow".
SERVICE_LINK = re.compile(r"_(SERVICE_HOST|SERVICE_PORT|PORT)(_|$)")


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(";") if part.strip()] if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    parts = _split(value)
    return dict(map(_pair, parts)) if isinstance(parts, list | tuple) else parts


def _pair(text: Any) -> tuple[str, Any]:
    key, equals, value = str(text).partition("=")
    if not equals:
        raise ValueError("write each as KEY=VALUE")
    with suppress(ValueError):
        # Only if nothing is lost: the password 1e5 is not the number 100000.0.
        if json.dumps(parsed := json.loads(value)) == value or isinstance(parsed, list | dict):
            return key, parsed
    return key, value


def _kafka_name(name: str) -> str:
    if not re.fullmatch(r"(?!\.\.?$)[A-Za-z0-9._-]{1,240}", name):
        raise ValueError("use 1 to 240 letters, digits, dots, underscores and hyphens")
    return name


def _addresses(text: str) -> str:
    addresses = [address.strip() for address in text.split(",")]
    for address in addresses:
        found = re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\])(?::(\d{1,5}))?", address)
        if not found or int(found[1] or 0) > 65535:
            raise ValueError("write each broker as HOST:PORT, separated by commas")
    return ",".join(addresses)


Several = Annotated[list[str], NoDecode, BeforeValidator(_split)]
Pairs = Annotated[dict[str, str | bool | int | float], NoDecode, BeforeValidator(_pairs)]
Name = Annotated[str, AfterValidator(_kafka_name)]
Addresses = Annotated[str, AfterValidator(_addresses)]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, extra="forbid", hide_input_in_errors=True
    )

    bootstrap: Addresses = Field("localhost:9092", description="Kafka brokers, as HOST:PORT,HOST:PORT.")
    client: Literal["kafka-python", "librdkafka"] = Field("kafka-python", description="The Kafka client.")
    client_settings: Pairs = Field({}, repr=False, description="A setting for the client, as KEY=VALUE.")
    tls: bool | None = Field(None, description="Encrypt; on by default with any TLS or SASL setting.")
    tls_ca: FilePath | None = Field(None, description="The authorities to trust (PEM), else the system's.")
    tls_cert: FilePath | None = Field(None, description="The client's certificate (PEM), for mutual TLS.")
    tls_key: FilePath | None = Field(None, description="The private key (PEM) of that certificate.")
    tls_key_password: SecretStr | None = Field(None, description="The password of that key.")
    tls_key_password_file: FilePath | None = Field(None, description="A file that holds the key's password.")
    sasl_mechanism: Mechanism | None = Field(None, description="PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.")
    sasl_username: str | None = Field(None, description="The SASL user.")
    sasl_password: SecretStr | None = Field(None, description="The SASL password.")
    sasl_password_file: FilePath | None = Field(None, description="A file that holds the SASL password.")

    group: Name = Field("hedgerow", description="The workers' consumer group.")
    losses_topic: Name = Field("losses", description="The topic that feedback is published to.")
    decisions_topic: Name = Field("decisions", description="The topic that decisions are published to.")
    rejected_topic: str = Field(
        default_factory=lambda known: f"{known.get('losses_topic')}.rejected",
        pattern=r"^[A-Za-z0-9._-]{1,249}$",
        description="The topic that rejections are published to.",
    )
    partitions: int = Field(1, ge=1, le=10_000, description="Partitions of the topics that Hedgerow creates.")
    session_timeout: float = Field(
        10, ge=1, le=900, description="Seconds until a silent worker loses its partitions and transaction."
    )
    accept_gap: bool = Field(False, description="Go on although some input will never be learned.")

    learner: str | None = Field(
        None, description="The learner, as NAME or NAME:key=value,key=value. Else auto, and stored streams keep theirs."
    )
    shadows: Several = Field([], description="A learner to run beside the live one, in metrics only.")
    learners: dict[str, str] = Field({}, description="Learners by stream-name pattern; the first match wins.")
    max_streams: int = Field(1_000_000, ge=1, description="The most streams that a partition may hold.")
    max_tickets: int = Field(2_000_000, ge=1, description="The most open tickets that a stream may have.")
    max_state_bytes: int = Field(2**32, ge=1, description="The most state, tickets included, of a partition.")

    metrics: str = Field("127.0.0.1:9464", description="Where to serve /metrics, /healthz and /readyz.")
    metrics_max_streams: int = Field(100, ge=0, description="How many streams get series of their own.")
    metrics_max_actions: int = Field(20, ge=0, description="How many actions of a stream get a series.")
    metrics_streams: Several = Field([], description="A stream that always gets series.")

    @property
    def state_topic(self) -> str:
        return f"{self.group}.state"

    @property
    def strays_topic(self) -> str:
        return f"{self.group}.strays"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        private = [self.losses_topic, self.state_topic, self.strays_topic]
        for topic in private:
            if [*private, self.decisions_topic, self.rejected_topic].count(topic) > 1:
                raise ValueError(f"the topic {topic} cannot serve two purposes")
        sasl = [self.sasl_mechanism, self.sasl_username, self.sasl_password or self.sasl_password_file]
        if any(sasl) and not all(sasl):
            raise ValueError("SASL needs sasl_mechanism, sasl_username, and sasl_password or its file")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("mutual TLS needs both tls_cert and tls_key")
        if self.tls is False and (self.tls_ca or self.tls_cert):
            raise ValueError("tls is off, yet tls_ca or tls_cert is set")
        for secret in ("sasl_password", "tls_key_password"):
            if getattr(self, secret) and getattr(self, f"{secret}_file"):
                raise ValueError(f"give {secret} or {secret}_file, not both")
        return self


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    try:
        stored = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"cannot read {config}: {error}") from None
    variables = [name.upper() for name in os.environ if name.upper().startswith(PREFIX)]
    _refuse_unknown([*stored, *flags], list(Settings.model_fields))
    _refuse_unknown(
        [name for name in variables if not SERVICE_LINK.search(name)],
        [PREFIX + name.upper() for name in Settings.model_fields],
    )
    try:
        return Settings(**stored | EnvSettingsSource(Settings)() | flags)
    except SettingsError as error:
        raise UsageError(f"{error}: write it as JSON") from None
    except ValidationError as error:
        problem = error.errors()[0]
        subject = f"setting {problem['loc'][0]}" if problem["loc"] else "settings"
        raise UsageError(f"{subject}: {problem['msg'].removeprefix('Value error, ')}") from None


def _refuse_unknown(names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, known, 1, 0.8))
            raise UsageError(f"unknown setting {name!r}{hint}")
