package dev.muster.cuda.ffi;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * The C expression that a constant stands for, where that is not the constant's name. Tests hold
 * both kinds to the real headers.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.FIELD)
public @interface InC {
  /** The expression. */
  String value();
}
