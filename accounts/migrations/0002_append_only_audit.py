from django.db import migrations

# The log may be emptied only together with the accounts, as when a whole database is flushed.
PROTECT = """
CREATE FUNCTION accounts_keep_audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' AND NOT EXISTS (SELECT FROM accounts_user) THEN
        RETURN NULL;
    END IF;
    RAISE integrity_constraint_violation USING MESSAGE = 'The audit log is append-only.';
END $$;
CREATE TRIGGER keep_rows BEFORE UPDATE OR DELETE ON accounts_auditentry
    FOR EACH ROW EXECUTE FUNCTION accounts_keep_audit();
CREATE TRIGGER keep_table AFTER TRUNCATE ON accounts_auditentry
    EXECUTE FUNCTION accounts_keep_audit();
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]
    operations = [migrations.RunSQL([PROTECT], "DROP FUNCTION accounts_keep_audit CASCADE")]
