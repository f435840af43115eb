"""Signed requests, and the settings and files that switch access control on."""

import base64
import hmac
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from harness.client import Client
from harness.codes import Request
from harness.wire import Frame


class Login(NamedTuple):
    name: str
    secret: str


ADMIN = Login("administrator", "admin-secret")
INNER = Login("inner-client", "inner-secret")


def sign(frame: Frame, login: Login) -> Frame:
    fields = {key: value for key, value in frame.fields.items() if key != "Signature"}
    fields["AccessKey"] = login.name
    content = "".join(str(fields[key]) for key in sorted(fields)).encode() + frame.body
    digest = hmac.digest(login.secret.encode(), content, "sha1")
    return replace(frame, fields=fields | {"Signature": base64.b64encode(digest).decode()})


class SigningClient(Client):
    """Signs every request as `login`, unless that is None."""

    login: Login | None = None

    def signed_as(self, login: Login | None) -> Self:
        self.login = login
        return self

    def frame(self, *args: Any, **options: Any) -> Frame:
        frame = super().frame(*args, **options)
        return frame if self.login is None else sign(frame, self.login)

    def create_user(self, login: Login, user_type: str = "Normal") -> Frame:
        body = {"username": login.name, "password": login.secret, "userType": user_type}
        return self.call(Request.AUTH_CREATE_USER, {"username": login.name}, body=body)

    def grant(
        self,
        name: str,
        resource: str,
        *actions: str,
        decision: str = "Allow",
        sources: Iterable[str] = (),
    ) -> Frame:
        entry = {
            "resource": resource,
            "actions": list(actions),
            "sourceIps": list(sources),
            "decision": decision,
        }
        body = {"subject": f"User:{name}", "policies": [{"entries": [entry]}]}
        return self.call(Request.AUTH_CREATE_ACL, {"subject": f"User:{name}"}, body=body)


def inner_settings(inner: Login = INNER) -> dict[str, str]:
    credentials = {"accessKey": inner.name, "secretKey": inner.secret}
    return {"innerClientAuthenticationCredentials": json.dumps(credentials)}


def acl2_settings(admin: Login = ADMIN, inner: Login = INNER) -> dict[str, str]:
    """ACL 2.0 with two super users, in words that Apache 5 takes too."""
    package = "org.apache.rocketmq.auth"
    return inner_settings(inner) | {
        "authenticationEnabled": "true",
        "authorizationEnabled": "true",
        "authenticationMetadataProvider": (
            f"{package}.authentication.provider.LocalAuthenticationMetadataProvider"
        ),
        "authorizationMetadataProvider": (
            f"{package}.authorization.provider.LocalAuthorizationMetadataProvider"
        ),
        "initAuthenticationUser": json.dumps({"username": admin.name, "password": admin.secret}),
    }


def account(login: Login, **keys: object) -> dict[str, object]:
    """An account of plain_acl.yml, such as `account(login, topicPerms=["orders=PUB"])`."""
    return {"accessKey": login.name, "secretKey": login.secret} | keys


def write_plain_acl(
    path: Path, accounts: Iterable[Mapping[str, object]], whitelist: Iterable[str] = ()
) -> None:
    lines = [f"globalWhiteRemoteAddresses: {json.dumps(list(whitelist))}", "accounts:"]
    for keys in accounts:
        for index, (key, value) in enumerate(keys.items()):
            lines.append(f"{' ' if index else '-'} {key}: {json.dumps(value)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.touch(0o600)
    draft.write_text("\n".join(lines) + "\n")
    draft.replace(path)


def acl1_settings(path: Path, *accounts: Mapping[str, object]) -> dict[str, str]:
    """ACL 1.0 from a new file at `path`, with `accounts` and the admins ADMIN and INNER."""
    everything = {"admin": True, "defaultTopicPerm": "PUB|SUB", "defaultGroupPerm": "PUB|SUB"}
    write_plain_acl(path, [account(ADMIN) | everything, account(INNER) | everything, *accounts])
    return inner_settings() | {"aclEnable": "true", "aclFile": str(path)}
