-- The views.

CREATE VIEW invoices AS
SELECT * EXCLUDE (duplicate_of, view, decided, is_confirmed) FROM _readings WHERE view = 'invoices';

CREATE VIEW other_documents AS
SELECT * EXCLUDE (duplicate_of, view, decided, is_confirmed) FROM _readings WHERE view = 'other_documents';

CREATE VIEW duplicates AS
SELECT * EXCLUDE (view, decided, is_confirmed) FROM _readings WHERE view = 'duplicates';

CREATE VIEW documents AS SELECT * EXCLUDE (stored_id, is_revision) FROM _stored_once WHERE NOT is_revision;

CREATE VIEW revisions AS SELECT * EXCLUDE (stored_id, is_revision) FROM _stored_once WHERE is_revision;
