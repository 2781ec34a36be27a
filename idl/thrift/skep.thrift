// Skep's own methods, which no Hive has. They carry the operations of the REST API between `skep gateway` and
// `skep serve`. The two may be of different releases, so members may only be added.

include "databases.thrift"
include "storage.thrift"
include "tables.thrift"

namespace rs hive

struct SkepName {
  1: required string database
  2: required string table
}

enum SkepKind {
  OTHER = 0
  ICEBERG_TABLE = 1
  ICEBERG_VIEW = 2
}

struct SkepPage {
  1: optional string after
  2: optional i64 limit
}

struct SkepListing {
  1: required string database
  2: required SkepKind kind
  3: required SkepPage page
}

struct SkepLocking {
  1: required list<SkepName> names
  2: required i64 waitMillis
}

struct SkepObsoleteFiles {
  1: required SkepName name
  2: required string root
  3: required list<string> files
}

// What may be sent twice without harm.
union SkepQuestion {
  1: string database
  2: SkepPage databaseNames
  3: SkepName entry
  4: SkepListing tableNames
  5: SkepName defaultLocation
  6: string receipt
  7: bool ready
  8: SkepLocking lock
  9: i64 unlock
  10: SkepObsoleteFiles deleteObsoleteFiles
}

struct SkepProperties {
  1: required map<string, string> updates
  2: required list<string> removals
}

struct SkepDatabaseEdit {
  1: required string name
  2: required SkepProperties properties
}

struct SkepTableEdit {
  1: required storage.StorageDescriptor sd
  2: required SkepProperties parameters
  3: optional string viewText
}

struct SkepUpdate {
  1: required SkepName name
  2: required string expectedLocation
  3: optional SkepTableEdit edit
}

union SkepTableCommit {
  1: tables.Table create
  2: SkepUpdate update
}

struct SkepCommit {
  1: required list<SkepTableCommit> commits
  2: optional i64 holding
}

struct SkepRename {
  1: required SkepName source
  2: required SkepName destination
  3: required SkepKind kind
}

struct SkepDrop {
  1: required SkepName name
  2: required SkepKind kind
  3: optional string expectedLocation
  4: required list<string> purge
}

union SkepChange {
  1: bool nothing
  2: databases.Database createDatabase
  3: SkepDatabaseEdit alterDatabase
  4: string dropDatabase
  5: SkepCommit commit
  6: SkepRename rename
  7: SkepDrop dropTable
}

// Stored together with a change. A key takes one, so a change that has one is applied at most once.
struct SkepReceipt {
  1: required string key
  2: required binary answer
  3: required i64 lifetimeMillis
}

// A reason that the reader does not know counts as OUTCOME_UNKNOWN. The others mean that nothing was changed.
enum SkepReason {
  OUTCOME_UNKNOWN = 0
  NO_SUCH_DATABASE = 1
  DATABASE_EXISTS = 2
  DATABASE_NOT_EMPTY = 3
  NO_SUCH_TABLE = 4
  TABLE_EXISTS = 5
  MODIFIED = 6
  LOCKED = 7
  RECEIPT_EXISTS = 8
  INVALID = 9
  UNSUPPORTED = 10
  UNAVAILABLE = 11
  FAILED = 12
}

struct SkepRefusal {
  1: required SkepReason reason
  // A message, or a database's name.
  2: optional string text
  3: optional SkepName name
  4: optional SkepKind holder
}

// Either a refusal, or the members that the question calls for.
struct SkepAnswer {
  1: optional SkepRefusal refusal
  2: optional databases.Database database
  3: optional list<string> names
  4: optional SkepKind kind
  5: optional string location
  // One for each table, or none if any is unknown.
  6: optional list<i64> revisions
  7: optional binary receipt
  8: optional i64 lockId
}

service SkepGateway {
  SkepAnswer skep_ask(1: optional string user, 2: optional SkepQuestion question)

  SkepAnswer skep_apply(1: optional string user, 2: optional SkepChange change, 3: optional SkepReceipt receipt)
}
