BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE requests (
	id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	actor TEXT NOT NULL, 
	name TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	duration_ms FLOAT NOT NULL, 
	request_bytes INTEGER NOT NULL, 
	response_bytes INTEGER NOT NULL, 
	"query" TEXT NOT NULL, 
	detail TEXT NOT NULL, repositories TEXT DEFAULT '' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "requests" VALUES(1,1798698210828,'shell:admin','scrub','ok',1179.0,0,0,'','0 sessions, 0 records, 0 audit entries','');
CREATE TABLE sign_ins (
	digest TEXT NOT NULL, 
	token_sha256 TEXT NOT NULL, 
	expires_at INTEGER NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE INDEX requests_by_actor ON requests (actor, id);
COMMIT;
