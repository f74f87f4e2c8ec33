"""The bytes of a mounted file: templates filled in, references replaced, local files read."""

from collections.abc import Mapping
from pathlib import Path

from enclave_sdk.model import EnclaveError, Secret, Template
from enclave_sdk.model.files import MAX_FILE_BYTES, TOO_LARGE, compile_template
from enclave_sdk.model.layout import Instance
from enclave_sdk.model.values import MARK, REFERENCE, references_in
from enclave_sdk.render.scope import Scope, describe


def file_bytes(content: object, scope: Scope, instance: Instance) -> tuple[bytes, bool]:
    """The file, and whether it holds a secret."""
    secret = isinstance(content, Secret)
    if isinstance(content, Secret):
        content = content.value
    elif isinstance(content, Template):
        content, secret = _fill_template(content, scope, instance)
    if isinstance(content, Path):
        return scope.packer.local_file(content), secret
    if isinstance(content, bytes):
        return content, secret
    text = scope.fill_addresses(str(content), instance)
    if MARK in text:
        if any(kind != "generated" for kind, _ in references_in(text)):
            raise EnclaveError.of(
                "",
                "Only the pod knows POD_IP, NODE_NAME and existing secrets, so no file can hold them.",
                "Pass the value in `env` or `args`, or mount the ExistingSecret as a file of its own.",
            )
        text, secret = REFERENCE.sub(lambda found: scope.generate(*found[2].split("|")[1:]), text), True
    if len(text) > MAX_FILE_BYTES:
        raise EnclaveError.of("", "Filled in, it is too large.", TOO_LARGE)
    return text.encode(), secret


def _fill_template(template: Template, scope: Scope, instance: Instance) -> tuple[str, bool]:
    secret = False

    # Filled in beforehand, so that filters such as `split` or `urlencode` see the real text.
    def reveal(value: object) -> object:
        nonlocal secret
        if isinstance(value, Secret) or (isinstance(value, str) and f"{MARK}generated" in value):
            data, secret = file_bytes(value, scope, instance)[0], True
            try:
                return data.decode()
            except UnicodeDecodeError:
                raise EnclaveError.of(
                    "", "A secret among its variables is not text.", "Encode it as base64."
                ) from None
        if isinstance(value, str):
            return scope.fill_addresses(value, instance)
        if isinstance(value, Mapping):
            return {key: reveal(item) for key, item in value.items()}
        return [reveal(item) for item in value] if isinstance(value, list | tuple) else value

    variables = {name: reveal(value) for name, value in template.variables.items()}
    pair = None
    if instance.pair:
        partners = (scope.layout.find(member.name, instance) for member in instance.pair.members)
        members = {each.service.name: describe(each, each.host_for(instance)) for each in partners}
        pair = {"name": instance.pair.name, "count": instance.pair.count or 1, "members": members}
    given = {
        "enclave": scope.template_view,
        "service": describe(instance, instance.name),
        "pair": pair,
        "index": instance.index,
    }
    try:
        return compile_template(template.text).render(given | variables), secret
    except Exception as error:
        # A message can quote the value that caused it.
        cause = type(error).__name__ if secret else str(error)
        raise EnclaveError.of(
            "", f"The template failed: {cause}.", "Correct it, or its `variables`."
        ) from None
