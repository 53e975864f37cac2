"""One function for each verb: it checks permission, makes the change and writes the audit entry."""
