// The per-language rules behind functions.h. Each adds every definition to `functions`, in any
// order, and requires DECODE_NESTING and the segment's syntax classes.
#pragma once

#include "query/structure/syntax_class.h"

typedef struct {
  uint32_t name, last_seq;
} Definition;

// An array of Definition. An allocation failure sets its `failed`.
typedef Buffer DefinitionList;

Status find_c_definitions(const SourceView *source, DefinitionList *functions, Message *message);
void find_rust_definitions(const SourceView *source, DefinitionList *functions);

// Records the definition with the name `name` and the opening brace `body`.
static inline void add_definition(const SourceView *source, DefinitionList *functions,
                                  uint32_t name, uint32_t body) {
  uint32_t closer = token_get_nesting(source, body).partner;
  Definition definition = {name, closer == NO_TOKEN ? source->count - 1 : closer};
  buffer_append(functions, &definition, sizeof definition);
}
