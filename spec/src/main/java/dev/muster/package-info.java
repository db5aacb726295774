/**
 * What a program that uses Muster sees. Start at {@link dev.muster.Backend}.
 *
 * <p>These hold for all of Muster's packages, unless a type says otherwise:
 *
 * <ul>
 *   <li>No argument may be null, and no result is.
 *   <li>Records, enums and options are immutable, and they and static methods are thread-safe.
 *   <li>A release may add to anything: methods to interfaces, constants to enums, cases to sealed
 *       types and components to records. So give a {@code switch} a default, and read a record by
 *       its accessors and not by a pattern.
 *   <li>Implement only an interface that says that you may. It gains only default methods.
 *   <li>What is marked {@link dev.muster.Internal} is not API.
 * </ul>
 */
@NullMarked
package dev.muster;

import org.jspecify.annotations.NullMarked;
