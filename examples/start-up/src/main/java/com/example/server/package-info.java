/** A toy tensor-parallel server, with bugs that can be switched on. */
@NullMarked
package com.example.server;

import org.jspecify.annotations.NullMarked;
