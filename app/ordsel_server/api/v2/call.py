"""An inference request, as the prediction service takes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import orjson
from pydantic import ValidationError

from ordsel.core.arrays import Array
from ordsel.frozen.predictor import Answer
from ordsel.model import FittedModel
from ordsel.tables import parse_json
from ordsel_server.api.v2 import mlserver
from ordsel_server.api.v2.inputs import encode
from ordsel_server.api.v2.outputs import as_binary, as_json, metadata, parameters, tensors
from ordsel_server.api.v2.schemas import InferenceRequest, RequestOutput
from ordsel_server.errors import invalid
from ordsel_server.prediction.call import Call, Decoded, check_size, choose_outputs
from ordsel_server.prediction.service import INLINE_BYTES
from ordsel_server.registry.versions import Version

# The output that makes a tensor, where their names differ.
_SOURCES = {"distances": "neighbours", "base": "reasons", "value": "reasons"} | mlserver.OUTPUTS


@dataclass
class InferenceCall(Call):
    """The body's first `json_bytes` are JSON, and the rest binary tensors."""

    json_bytes: int
    request_id: str
    # The reply's tensors by name, each as it was asked for. Known after `decode`.
    _outputs: Mapping[str, RequestOutput | None] = field(init=False)

    @property
    def parsed_bytes(self) -> int:
        if self.json_bytes > INLINE_BYTES:
            return super().parsed_bytes
        texts = (tensor for tensor in self._request.inputs if tensor.datatype == "BYTES")
        return self.json_bytes + sum(tensor.binary_size or 0 for tensor in texts)

    def is_light(self) -> bool:
        return super().parsed_bytes <= INLINE_BYTES

    def decode(self, model: FittedModel) -> Decoded:
        request = self._request
        named = {o.name: o for o in request.outputs or mlserver.default_outputs(request) or ()}
        asked = [_SOURCES.get(name, name) for name in named] if named else None
        share = request.parameters.coverage if request.parameters else None
        chosen = choose_outputs(model, asked, self.inspects, share, self.conformal)
        binary = memoryview(b"".join(self.chunks))[self.json_bytes :]
        check = partial(check_size, model, chosen[0], self.limits)
        encoded = encode(request.inputs, binary, model.encoder, check, self.is_light())
        decoded = Decoded(*encoded, *chosen)
        self._outputs = named or dict.fromkeys(decoded.outputs)
        self.replies_in_text = not all(map(request.wants_binary, self._outputs.values()))
        return decoded

    def render(
        self, version: Version, model: FittedModel, decoded: Decoded, answer: Answer
    ) -> tuple[bytes, Sequence[Array]]:
        request, classes = self._request, model.target.classes
        found, outputs, binary = tensors(answer, decoded.outputs, classes), [], []
        for name, asked in self._outputs.items():
            tensor, style = mlserver.styled(found[mlserver.OUTPUTS.get(name, name)], asked)
            outputs.append(output := metadata(tensor))
            if request.wants_binary(asked):
                binary.append(as_binary(tensor))
                style["binary_data_size"] = len(binary[-1])
            else:
                output["data"] = as_json(tensor)
            if style:
                output["parameters"] = style
        document = {
            "model_name": version.model,
            "model_version": str(version.number),
            "id": self.request_id if request.id is None else request.id,
            "parameters": parameters(classes=classes, warnings=decoded.warnings),
            "outputs": outputs,
        }
        return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY), binary

    @cached_property
    def _request(self) -> InferenceRequest:
        start = self.chunks[0] if self.chunks else b""
        if len(start) < self.json_bytes:
            self.chunks = [start := b"".join(self.chunks)]
        try:
            return InferenceRequest.model_validate(
                parse_json(start[: self.json_bytes], self.limits)
            )
        except ValidationError as error:
            raise invalid(error.errors()) from error
