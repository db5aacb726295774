package dev.muster.standin.calls;

import dev.muster.platform.internal.Cu;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** The driver's call whose errors a function can meet, where that is not the function itself. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@interface Like {
  Cu value();
}
