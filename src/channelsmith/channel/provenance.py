"""What goes to a server along with a package, so that both take effect in one change."""

from pydantic import BaseModel, ConfigDict

from channelsmith.channel.inheritance import Inheritance
from channelsmith.package.evidence import Evidence, parse_evidence


class Provenance(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # The text of its evidence file, which may hold a NaN that strict JSON cannot.
    evidence: str | None = None
    inherited: Inheritance = Inheritance()

    def evidence_of(self, sha256: str) -> list[Evidence]:
        return [parse_evidence(self.evidence, "the evidence", sha256)] if self.evidence else []
