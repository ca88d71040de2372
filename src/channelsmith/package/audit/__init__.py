"""What a package really holds, against what it claims."""

from channelsmith.package.audit.claims import Claims
from channelsmith.package.audit.package import AuditReport, audit_package

__all__ = ["AuditReport", "Claims", "audit_package"]
