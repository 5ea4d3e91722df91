"""Who may do what, and who did: users, roles, tokens and the audit log."""
