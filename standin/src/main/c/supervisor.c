/*
 * muster-supervisor NUMBER COMMAND...
 * Runs a program and tells the simulator how it ended, which Java cannot tell exactly. Once the
 * simulator hangs up, even by being killed, it kills whatever is left of the program.
 */
#include "wire.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static void tell(int fd, long kind, long first, long second) {
  struct message message = {.kind = kind, .words = {first, second}};
  wire_send(fd, &message, 0, -1);
}

static void kill_children(void) {
  DIR *processes = opendir("/proc");
  for (struct dirent *entry; processes && (entry = readdir(processes));) {
    char path[64], stat[512] = "";
    int pid = atoi(entry->d_name), parent = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int fd = pid > 0 ? open(path, O_RDONLY) : -1;
    if (fd >= 0 && read(fd, stat, sizeof stat - 1) > 0 && strrchr(stat, ')') &&
        sscanf(strrchr(stat, ')'), ") %*c %d", &parent) == 1 && parent == getpid()) {
      kill(pid, SIGKILL);
    }
    close(fd);
  }
  if (processes) {
    closedir(processes);
  }
}

int main(int count, char **words) {
  const char *server = getenv(SERVER_VARIABLE);
  int fd = count > 2 && server ? wire_connect(server) : -1;
  if (fd < 0) {
    fputs("muster-supervisor: only muster starts this program.\n", stderr);
    return 2;
  }
  /* Ctrl-C is for the program, and orphans come here. */
  sigset_t signals;
  sigfillset(&signals);
  sigdelset(&signals, SIGTSTP);
  sigprocmask(SIG_SETMASK, &signals, NULL);
  signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  tell(fd, NOTICE_SUPERVISOR, atol(words[1]), 0);

  pid_t program = fork();
  if (program == 0) {
    sigemptyset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(words[2], words + 2);
  }
  if (program <= 0) {
    tell(fd, NOTICE_NOT_STARTED, errno, 0);
    return 2;
  }

  struct pollfd events[] = {{fd, POLLIN, 0}, {signalfd(-1, &signals, SFD_CLOEXEC), POLLIN, 0}};
  struct signalfd_siginfo info;
  int had_ctrl_c = 0;
  while (poll(events, 2, -1) < 0 || !events[0].revents) {
    int number = read(events[1].fd, &info, sizeof info) > 0 ? (int) info.ssi_signo : 0;
    had_ctrl_c |= number == SIGINT;
    if (number == SIGTERM && !had_ctrl_c && program > 0) {
      kill(program, SIGTERM);
    }
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program) {
        program = 0;
        tell(fd, NOTICE_ENDED, WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0);
      }
    }
  }
  while (waitpid(-1, NULL, WNOHANG) >= 0) {
    kill_children();
    wait(NULL);
  }
  return 0;
}
