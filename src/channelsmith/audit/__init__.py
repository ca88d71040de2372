"""What a package really holds, against what it claims."""

from channelsmith.audit.claims import Claims
from channelsmith.audit.package import AuditReport, audit_package

__all__ = ["AuditReport", "Claims", "audit_package"]
