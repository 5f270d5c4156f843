// The reference lexers: simple scalar loops that follow the language standards. They share only the
// token definitions with the fast engines, so that they are an independent oracle.
//
//    Tokens tokens = {};
//    TRY(reference_tokenize(&batch, &tokens, message));
//
// Any byte string is tokenized, in linear time. The only possible failure is out of memory.
#pragma once

#include "base/columns.h"

// Replaces the contents of `tokens`, reusing its memory.
Status reference_tokenize(const Batch *batch, Tokens *tokens, Message *message);

// Receives consecutive blocks of tokens, whose `token_offsets` are not set.
typedef void TokenBlockCallback(void *context, const Tokens *block);

// Tokenizes a batch of one source with little memory. `block` is scratch space.
Status reference_stream_tokens(const Batch *batch, Tokens *block, TokenBlockCallback *consume,
                               void *context, Message *message);
