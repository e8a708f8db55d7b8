package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/seqd/seqd/internal/testenv"
)

// shipped runs the binary as one of the shipped files would, but on loopback and in a temporary folder.
type shipped struct {
	t    *testing.T
	args []string
	env  map[string]string
	http *httpCaller
	// rebase replaces only the addresses and paths that it knows.
	rebase *strings.Replacer
}

func newShipped(t *testing.T, rebase ...string) *shipped {
	s := &shipped{t: t, http: newHTTPCaller(t), env: map[string]string{"SEQD_USERS": "1000000"}}
	for port, addr := range map[string]string{":7400": testenv.FreeAddr(t), ":7401": s.http.addr, ":7402": testenv.FreeAddr(t)} {
		rebase = append(rebase, "127.0.0.1"+port, addr, port, addr)
	}
	dir := t.TempDir()
	s.rebase = strings.NewReplacer(append(rebase, "/data", dir, "/var/lib/seqd", dir)...)
	return s
}

func newContainer(t *testing.T, rebase ...string) *shipped {
	s, dockerfile := newShipped(t, rebase...), shippedFile(t, "Dockerfile")
	for _, line := range regexp.MustCompile(`(?m)^ENV (.*)`).FindAllStringSubmatch(dockerfile, -1) {
		for pair := range strings.FieldsSeq(line[1]) {
			name, value, _ := strings.Cut(pair, "=")
			s.env[name] = value
		}
	}
	must(t, json.Unmarshal([]byte(shippedLine(t, dockerfile, "CMD ")), &s.args))
	return s
}

func shippedFile(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join("..", path))
	must(t, err)
	return string(text)
}

func shippedLine(t *testing.T, text, prefix string) string {
	match := regexp.MustCompile(`(?m)^` + prefix + `(.*)`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no line starts with %q", prefix)
	}
	return match[1]
}

func (s *shipped) environ() (env []string) {
	for name, value := range s.env {
		env = append(env, name+"="+s.rebase.Replace(value))
	}
	return env
}

func (s *shipped) run(args ...string) outcome {
	s.t.Helper()
	return seqdWithEnv(s.t, s.environ(), args...)
}

// serve starts the node, and waits until each path answers without a token.
func (s *shipped) serve(paths ...string) (process *os.Process, log func() string) {
	t := s.t
	output, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	log = func() string { text, _ := os.ReadFile(output.Name()); return string(text) }
	cmd := exec.CommandContext(t.Context(), binary, s.args...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), s.environ(), output
	testenv.DieWithTest(cmd)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Wait(), output.Close()
		rejectCrashes(t, log())
		if t.Failed() {
			t.Log(log())
		}
	})
	for _, path := range paths {
		testenv.Eventually(t, path+" answers", func() bool { return s.get(path) == http.StatusOK })
	}
	return cmd.Process, log
}

func (s *shipped) get(path string) int {
	reply, _ := s.http.try(s.http.request(http.MethodGet, path, nil))
	return reply.status
}

// call runs a command against the node.
func (s *shipped) call(args ...string) outcome {
	s.t.Helper()
	return s.run(slices.Concat(args, []string{"--timeout=50s", "--addr=" + s.rebase.Replace(":7400")})...)
}

func requireTimeToDrain(t *testing.T, allowed time.Duration, drainTimeout string) {
	t.Helper()
	if drain, err := time.ParseDuration(drainTimeout); err != nil || allowed <= drain {
		t.Errorf("the node is killed after %v, and may drain for %q", allowed, drainTimeout)
	}
}

func (s *shipped) requireLongRide() {
	s.t.Helper()
	var status struct {
		Store struct {
			RideOutMs string `json:"ride_out_ms"`
		}
	}
	must(s.t, json.Unmarshal([]byte(s.call("status", "--json").succeeds()), &status))
	if status.Store.RideOutMs != "60000" {
		s.t.Errorf("the node rides out for %q ms, want a minute", status.Store.RideOutMs)
	}
}

func TestShippedImageRefusesAnEmptyVolume(t *testing.T) {
	t.Parallel()
	s := newContainer(t)
	s.env["SEQD_WRITE_TOKEN"] = "w"
	s.run(s.args...).fails(1, "seqd init", "seqd recover")
	s.run("init").succeeds()
	s.serve("/readyz")
	s.call("next", "u:1", "--token=w").prints("1\n")
}

func TestShippedUnitRefusesAnEmptyFolderAndReloads(t *testing.T) {
	t.Parallel()
	s, config := newShipped(t), filepath.Join(t.TempDir(), "seqd.yaml")
	unit, settings := shippedFile(t, "deploy/systemd/seqd.service"), shippedFile(t, "deploy/systemd/seqd.yaml")
	must(t, os.WriteFile(config, []byte(s.rebase.Replace(settings)), 0o600))
	s.args = strings.Fields(strings.ReplaceAll(shippedLine(t, unit, "ExecStart="), "/etc/seqd/seqd.yaml", config))[1:]
	allowed, err := time.ParseDuration(shippedLine(t, unit, "TimeoutStopSec="))
	must(t, err)
	requireTimeToDrain(t, allowed, shippedLine(t, settings, "drain-timeout: "))

	s.run(s.args...).fails(1, "seqd init", "seqd recover")
	s.run("init", "--config", config).succeeds()
	process, log := s.serve("/readyz")
	requirePhrases(t, shippedLine(t, unit, "ExecReload="), "-HUP")
	must(t, process.Signal(syscall.SIGHUP))
	testenv.Eventually(t, "the node has reloaded", func() bool { return strings.Contains(log(), "reloaded") })
	s.call("next", "u:1").prints("1\n")
	s.requireLongRide()
}

func TestShippedUnitRestartsACrashedNode(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	// Go answers this signal as it does a panic.
	must(t, n.Signal(syscall.SIGABRT))
	testenv.Eventually(t, "the node has crashed", func() bool { return !n.Running() })
	code := n.ExitCode()

	unit := shippedFile(t, "deploy/systemd/seqd.service")
	if policy := shippedLine(t, unit, "Restart="); code <= 0 || policy != "on-failure" && policy != "always" {
		t.Errorf("a crash exits with %d, and the unit has Restart=%s", code, policy)
	}
	for _, line := range regexp.MustCompile(`(?m)^(?:RestartPrevent|Success)ExitStatus=(.*)`).FindAllStringSubmatch(unit, -1) {
		if slices.Contains(strings.Fields(line[1]), fmt.Sprint(code)) {
			t.Errorf("a crash exits with %d, and the unit has %s", code, line[0])
		}
	}
}

func TestShippedComposeFileFormsACluster(t *testing.T) {
	t.Parallel()
	var file struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
			Healthcheck struct{ Test []string }
			Grace       time.Duration `yaml:"stop_grace_period"`
		}
	}
	// Each variable's name serves as its value.
	text := regexp.MustCompile(`\$\{(\w+).*?\}`).ReplaceAllString(shippedFile(t, "deploy/compose.yaml"), "$1")
	must(t, yaml.Unmarshal([]byte(text), &file))
	redis := testenv.StartRedis(t, file.Services["redis"].Command[1:]...)
	delete(file.Services, "redis")

	var nodes []*shipped
	for name, service := range file.Services {
		s := newContainer(t, "redis:6379", redis.Addr)
		maps.Copy(s.env, service.Environment)
		s.env["SEQD_ADVERTISE"] = strings.TrimPrefix(s.env["SEQD_ADVERTISE"], name)
		if service.Command != nil {
			t.Fatalf("%s replaces the image's command with %q", name, service.Command)
		}
		requireTimeToDrain(t, service.Grace, s.env["SEQD_DRAIN_TIMEOUT"])
		if nodes = append(nodes, s); len(nodes) == 1 {
			s.run("init").succeeds()
		}
		s.serve("/readyz")
		s.call(service.Healthcheck.Test[2:]...).succeeds()
		s.call("next", "u:1").prints(fmt.Sprintln(len(nodes)))
		s.requireLongRide()
	}
	if len(nodes) != 3 {
		t.Errorf("%d nodes, want 3", len(nodes))
	}
}

type podSpec struct {
	Grace      int `yaml:"terminationGracePeriodSeconds"`
	Containers []struct {
		Args []string
		Env  []struct {
			Name, Value string
			From        struct {
				Secret struct{ Key string } `yaml:"secretKeyRef"`
			} `yaml:"valueFrom"`
		}
		Liveness  podProbe `yaml:"livenessProbe"`
		Readiness podProbe `yaml:"readinessProbe"`
		Lifecycle struct {
			PreStop struct{ Sleep struct{ Seconds int } } `yaml:"preStop"`
		}
	}
}

type podProbe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

func (p podSpec) container(t *testing.T, storeURL string) *shipped {
	s := newContainer(t)
	secrets := map[string]string{"store": storeURL, "read-token": "r", "write-token": "w", "admin-token": "a"}
	s.args = p.Containers[0].Args
	for _, v := range p.Containers[0].Env {
		s.env[v.Name] = strings.ReplaceAll(v.Value, "$(POD_IP)", "127.0.0.1") + secrets[v.From.Secret.Key]
	}
	return s
}

func TestShippedManifestsStartAndAnswerTheirProbes(t *testing.T) {
	t.Parallel()
	var (
		deployment struct {
			Spec struct{ Template struct{ Spec podSpec } }
		}
		initPod struct{ Spec podSpec }
	)
	must(t, yaml.Unmarshal([]byte(shippedFile(t, "deploy/kubernetes/seqd.yaml")), &deployment))
	must(t, yaml.Unmarshal([]byte(shippedFile(t, "deploy/kubernetes/init.yaml")), &initPod))
	store, pod := testenv.StartRedis(t).URL(), deployment.Spec.Template.Spec
	s, once, c := pod.container(t, store), initPod.Spec.container(t, store), pod.Containers[0]
	requireTimeToDrain(t, time.Duration(pod.Grace-c.Lifecycle.PreStop.Sleep.Seconds)*time.Second, s.env["SEQD_DRAIN_TIMEOUT"])

	s.run(s.args...).fails(1, "seqd init", "seqd recover")
	once.run(once.args...).succeeds()
	s.serve(c.Liveness.Get.Path, c.Readiness.Get.Path)
	s.call("next", "u:1", "--token=r").fails(1, "write role")
	s.call("next", "u:1", "--token=w").prints("1\n")
	s.env["SEQD_TOKEN"] = "r"
	s.requireLongRide()
}
