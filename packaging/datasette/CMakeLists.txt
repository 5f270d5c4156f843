# Generates Datasette's metadata, with a saved query for each question of the manual. There a question
# is a ### heading, perhaps a note, and a block of SQL.
set(manual ${PROJECT_SOURCE_DIR}/docs/questions.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})

# Moves the prefix of `rest` before `marker` into the variable `part`, and drops the marker.
function(take_until marker part)
  string(FIND "${rest}" "${marker}" end)
  string(SUBSTRING "${rest}" 0 ${end} ${part})
  string(STRIP "${${part}}" ${part})
  string(LENGTH "${marker}" length)
  math(EXPR end "${end} + ${length}")
  string(SUBSTRING "${rest}" ${end} -1 rest)
  return(PROPAGATE ${part} rest)
endfunction()

file(READ ${manual} rest)
set(questions "")
while(rest MATCHES "\n### ")
  take_until("\n### " skipped)
  take_until("\n" title)
  take_until("```sql" note)
  take_until(";\n```" sql)
  string(REPLACE "`" "" title "${title}")
  string(REPLACE "`" "" note "${note}")
  string(TOLOWER "${title}" name)
  string(REGEX MATCHALL "[a-z0-9]+" name "${name}")
  list(JOIN name "-" name)
  foreach(field title note sql)
    string(JSON ${field} STRING_ENCODE "${${field}}")
  endforeach()
  string(APPEND questions ",
        \"${name}\": {
          \"title\": ${title},
          \"description\": ${note},
          \"sql\": ${sql}
        }")
endwhile()

configure_file(metadata.json.in ${DATASETTE_METADATA} @ONLY)
