BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE bodies (
	id INTEGER NOT NULL, 
	digest BLOB NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT bodies_by_digest UNIQUE (digest)
);
INSERT INTO "bodies" VALUES(1,X'0B147CDEB5F6AB37149DBE1092B4EB098F1C25151DCC56D855BEA7AEEF0B76E9',X'28B52FFD2016B100005768792069732074686520717565756520736C6F773F');
INSERT INTO "bodies" VALUES(2,X'BD059035A665BD4C81D31ADFBCE841868A05C0B91110BC08A7FDD2461A3DC951',X'28B52FFD201DE9000041206C6F636B2E0D0A416E6420E697A5E69CACE8AA9E2060746F6F602E');
INSERT INTO "bodies" VALUES(3,X'C4AD4156FB9A1E940AE53BBD85C98DC61B2A0E1603CC3D2E34B787765E034737',X'28B52FFD200D69000046696E6420746865206C6F636B');
INSERT INTO "bodies" VALUES(4,X'5C11B01C74DE31FFBC882431094EC24E052F3C63C5AA01FF7F56E844988FC076',X'28B52FFD200A510000496E20647261696E2829');
INSERT INTO "bodies" VALUES(5,X'E3B0C44298FC1C149AFBF4C8996FB92427AE41E4649B934CA495991B7852B855',X'28B52FFD2000010000');
CREATE TABLE changes (
	position INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	subject INTEGER NOT NULL, 
	PRIMARY KEY (position)
);
INSERT INTO "changes" VALUES(1,'session',1);
INSERT INTO "changes" VALUES(2,'session',2);
INSERT INTO "changes" VALUES(3,'session',3);
INSERT INTO "changes" VALUES(4,'session',4);
INSERT INTO "changes" VALUES(5,'session',4);
INSERT INTO "changes" VALUES(6,'erasure',4);
INSERT INTO "changes" VALUES(7,'record',7);
INSERT INTO "changes" VALUES(8,'record',8);
INSERT INTO "changes" VALUES(9,'record',9);
INSERT INTO "changes" VALUES(10,'record',10);
INSERT INTO "changes" VALUES(11,'record',11);
INSERT INTO "changes" VALUES(12,'record',11);
INSERT INTO "changes" VALUES(13,'record',13);
INSERT INTO "changes" VALUES(14,'record',13);
INSERT INTO "changes" VALUES(15,'record-erasure',13);
INSERT INTO "changes" VALUES(16,'erasure',16);
CREATE TABLE entries (
	session_id INTEGER NOT NULL, 
	seq INTEGER NOT NULL, 
	"key" INTEGER NOT NULL, 
	role TEXT NOT NULL, 
	at INTEGER NOT NULL, 
	tool TEXT NOT NULL, 
	body_id INTEGER NOT NULL, 
	PRIMARY KEY (session_id, seq)
)
 WITHOUT ROWID

;
INSERT INTO "entries" VALUES(1,0,8005301847484294,'user',1772614800000,'',1);
INSERT INTO "entries" VALUES(1,1,1128729245769287,'assistant',1772614800001,'',2);
INSERT INTO "entries" VALUES(2,0,3715405940490629,'user',1772614800000,'Grep',3);
INSERT INTO "entries" VALUES(2,1,5726004616735784,'assistant',1772614800001,'Grep',4);
INSERT INTO "entries" VALUES(3,0,1636251499680039,'user',1772614800000,'',1);
INSERT INTO "entries" VALUES(3,1,6129208255608114,'assistant',1772614800001,'',5);
CREATE TABLE publishers (
	person TEXT NOT NULL, 
	machine TEXT NOT NULL, 
	version TEXT NOT NULL, 
	last_success_at INTEGER NOT NULL, 
	PRIMARY KEY (person, machine)
);
CREATE TABLE records (
	id INTEGER NOT NULL, 
	public_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	project TEXT NOT NULL, 
	author TEXT NOT NULL, 
	recorded_at INTEGER NOT NULL, 
	received_at INTEGER NOT NULL, 
	content TEXT NOT NULL, 
	forgotten BOOLEAN NOT NULL, 
	erased BOOLEAN NOT NULL, 
	position INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT records_by_public_id UNIQUE (public_id)
);
INSERT INTO "records" VALUES(7,'r_6330e38e2b77','fact','github.com/acme/widget','ana@example.com',1772614800000,1772614800005,'{"text":"The queue holds 10 jobs","tags":["queue"]}',0,0,7);
INSERT INTO "records" VALUES(8,'r_0288b740ec49','fact','github.com/acme/widget','ben@example.com',1772614800000,1772614800005,'{"text":"The queue holds 20 jobs","supersedes":"r_6330e38e2b77"}',0,0,8);
INSERT INTO "records" VALUES(9,'r_88e379d38adb','preference','','ben@example.com',1772614800000,1772614800005,'{"text":"Ben likes terse replies"}',0,0,9);
INSERT INTO "records" VALUES(10,'r_7c2e2e3726b3','checkpoint','github.com/acme/widget','ana@example.com',1772614800000,1772614800005,'{"task":"Fix the queue","failed":["More workers"],"next":"Drop the lock"}',0,0,10);
INSERT INTO "records" VALUES(11,'r_b8ed56bb3b91','fact','github.com/acme/widget','ana@example.com',1772614800000,1772614800005,'{"text":"A withdrawn claim"}',1,0,12);
INSERT INTO "records" VALUES(13,'r_d08f3b5a73fe','fact','github.com/acme/widget','ana@example.com',1772614800000,1772614800005,'{}',1,1,14);
CREATE TABLE scrubbed (
	salt BLOB NOT NULL, 
	length INTEGER NOT NULL, 
	hint INTEGER NOT NULL, 
	digest BLOB NOT NULL, 
	PRIMARY KEY (salt)
);
INSERT INTO "scrubbed" VALUES(X'D76EF4F6456E7F1046B0367E2E78B691',17,2309469,X'352F4A59E5A9C8CFAF3CADA3BD2029A605737BFBC8C99F8EB6081F1A9CEC4498');
CREATE TABLE session_files (
	session_id INTEGER NOT NULL, 
	path TEXT NOT NULL, 
	name TEXT NOT NULL, 
	edited BOOLEAN NOT NULL, 
	seq INTEGER NOT NULL
);
INSERT INTO "session_files" VALUES(1,'src/queue.py','queue.py',1,1);
CREATE TABLE sessions (
	id INTEGER NOT NULL, 
	public_id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	source TEXT NOT NULL, 
	uuid TEXT NOT NULL, 
	repository TEXT NOT NULL, 
	title TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	model TEXT NOT NULL, 
	started_at INTEGER NOT NULL, 
	ended_at INTEGER NOT NULL, 
	entry_count INTEGER NOT NULL, 
	is_subagent BOOLEAN NOT NULL, 
	parent_uuid TEXT NOT NULL, 
	forked_from TEXT NOT NULL, 
	version TEXT NOT NULL, 
	reader_version TEXT NOT NULL, 
	redactor_version TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT sessions_by_public_id UNIQUE (public_id), 
	CONSTRAINT sessions_by_uuid UNIQUE (uuid, source, owner)
);
INSERT INTO "sessions" VALUES(1,'s_7303d3d99d63ff11','ana@example.com','claude','one','github.com/acme/widget','Why is the queue slow?','main','',1772614800000,1772614800002,2,0,'','','v2','','',0,1);
INSERT INTO "sessions" VALUES(2,'s_813f08e1dd6371c2','ana@example.com','claude','scout','github.com/acme/widget','Find the lock','','',1772614800000,1772614800002,2,1,'one','','v2','','',0,2);
INSERT INTO "sessions" VALUES(3,'s_e049ed0c76d2a73f','ben@example.com','claude','two','github.com/acme/widget','Why is the queue slow?','','m',1772614800000,1772614800002,2,0,'','elsewhere','v2','','',0,3);
CREATE TABLE state (
	id INTEGER NOT NULL, 
	epoch TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	purged_through INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "state" VALUES(1,'3755a5ee','team',16,16);
CREATE TABLE tombstones (
	uuid TEXT NOT NULL, 
	source TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	at INTEGER NOT NULL, 
	PRIMARY KEY (uuid, source, owner)
);
INSERT INTO "tombstones" VALUES('gone','claude','ana@example.com',1798193616437);
CREATE TABLE uploads (
	id TEXT NOT NULL, 
	person TEXT NOT NULL, 
	bytes INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	sessions INTEGER NOT NULL, 
	entries INTEGER NOT NULL, 
	started_at INTEGER NOT NULL, 
	updated_at INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE useful_searches (
	session TEXT NOT NULL, 
	"query" TEXT NOT NULL, 
	filters TEXT NOT NULL, 
	at INTEGER NOT NULL
);
CREATE INDEX changes_by_kind ON changes (kind, position);
CREATE INDEX entries_by_body ON entries (body_id);
CREATE INDEX records_by_project ON records (project, recorded_at);
CREATE INDEX records_by_author ON records (author, id);
CREATE INDEX session_files_by_name ON session_files (name);
CREATE INDEX session_files_by_session ON session_files (session_id);
CREATE INDEX sessions_by_owner ON sessions (owner, ended_at);
CREATE INDEX sessions_by_parent ON sessions (parent_uuid);
CREATE INDEX sessions_by_repository ON sessions (repository, ended_at);
CREATE INDEX sessions_by_time ON sessions (ended_at, id);
CREATE INDEX uploads_by_time ON uploads (updated_at);
CREATE INDEX useful_searches_by_session ON useful_searches (session);
COMMIT;
