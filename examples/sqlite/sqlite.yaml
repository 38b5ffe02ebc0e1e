mlgen: 1
doc: Enough of SQLite to run a query.
headers: [sqlite3.h]
constants:
  SQLITE_OK: 0
  SQLITE_ROW: 100
  SQLITE_DONE: 101
types:
  typedef long long sqlite3_int64:
  typedef struct sqlite3:
    opaque: true
    doc: A connection to a database.
    functions:
      - const char *sqlite3_libversion(void)
      - int sqlite3_open(const char *filename, sqlite3 **db): {success: SQLITE_OK}
      - int sqlite3_close(sqlite3 *db): {success: SQLITE_OK}
      - const char *sqlite3_errmsg(sqlite3 *db): {get: error_message}
      - int sqlite3_changes(sqlite3 *db): {get: changes}
      - int sqlite3_busy_timeout(sqlite3 *db, int ms): {set: busy_timeout, success: SQLITE_OK}
      - int sqlite3_prepare_v2(sqlite3 *db, const char *sql, int size, sqlite3_stmt **statement, const char **tail):
          success: SQLITE_OK
  typedef struct sqlite3_stmt:
    opaque: true
    doc: A compiled statement.
    functions:
      - const char *sqlite3_sql(sqlite3_stmt *statement): {get: sql}
      - sqlite3 *sqlite3_db_handle(sqlite3_stmt *statement): {get: database}
      - int sqlite3_column_count(sqlite3_stmt *statement)
      - const char *sqlite3_column_name(sqlite3_stmt *statement, int column):
          list: columns
          count: sqlite3_column_count
      - int sqlite3_bind_int64(sqlite3_stmt *statement, int index, sqlite3_int64 value):
          success: SQLITE_OK
      - int sqlite3_step(sqlite3_stmt *statement)
      - sqlite3_int64 sqlite3_column_int64(sqlite3_stmt *statement, int column)
      - double sqlite3_column_double(sqlite3_stmt *statement, int column)
      - int sqlite3_finalize(sqlite3_stmt *statement): {success: SQLITE_OK}
