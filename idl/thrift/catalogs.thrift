// Catalogs: the level of naming above databases, from Hive 3 on.

include "exceptions.thrift"

namespace rs hive

struct Catalog {
  1: optional string name
  2: optional string description
  3: optional string locationUri
  4: optional i32 createTime
  5: optional map<string, string> parameters
}

struct AlterCatalogRequest {
  1: optional string name
  2: optional Catalog newCat
}

struct CreateCatalogRequest {
  1: optional Catalog catalog
}

struct DropCatalogRequest {
  1: optional string name
  2: optional bool ifExists = true
}

struct GetCatalogRequest {
  1: optional string name
}

struct GetCatalogResponse {
  1: optional Catalog catalog
}

struct GetCatalogsResponse {
  1: optional list<string> names
}

service Catalogs {
  void alter_catalog(1: optional AlterCatalogRequest rqst)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.MetaException o3)

  void create_catalog(1: optional CreateCatalogRequest catalog)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3)

  void drop_catalog(1: optional DropCatalogRequest catName)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.MetaException o3)

  GetCatalogResponse get_catalog(1: optional GetCatalogRequest catName)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  GetCatalogsResponse get_catalogs()
    throws (1: exceptions.MetaException o1)
}
