package e2e

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/testenv"
)

const (
	javaClient  = "../clients/java/client"
	javaVersion = "0.1.0"
	javaJar     = javaClient + "/target/seqd-client-" + javaVersion + ".jar"
	installJava = "install a JDK 17 and Maven, then run `make java`"
)

// These programs end before the optimizing compiler would pay.
var briefJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// needJava returns the program, and the libraries of the client and its tests.
func needJava(t *testing.T) (java string, libraries []string) {
	t.Helper()
	java = testenv.Need(t, "java", installJava)
	path, err := os.ReadFile(javaClient + "/target/bench.classpath")
	if err != nil {
		testenv.Missing(t, "the package of clients/java", "make java")
	}
	return java, filepath.SplitList(strings.TrimSpace(string(path)))
}

func javaArgs(classPath []string, args ...string) []string {
	return slices.Concat(briefJVM, []string{"-cp", strings.Join(classPath, string(os.PathListSeparator))}, args)
}

func TestJavaClientScenarios(t *testing.T) {
	t.Parallel()
	java, libraries := needJava(t)
	classPath := append([]string{javaJar, javaClient + "/target/test-classes"}, libraries...)
	runScenarios(t, startDriver(t, java, javaArgs(classPath, "io.seqd.driver.Driver")...))
}

func TestJavaPackageInEmptyProjects(t *testing.T) {
	t.Parallel()
	m := newMaven(t)

	t.Run("tutorial", func(t *testing.T) {
		backend := m.build(t, tutorialCode+"java")
		if strings.Contains(backend.String(), "springframework") {
			t.Error("the client brings Spring into a project that has none")
		}
		followTutorial(t, backend)
	})
	t.Run("spring", func(t *testing.T) {
		certs := testenv.NewCerts(t)
		config, err := access.TLSFiles{CA: certs.CAFile, Cert: certs.CertFile, Key: certs.KeyFile}.Client()
		must(t, err)
		n := startGuarded(t, config, "--tls-cert="+certs.CertFile, "--tls-key="+certs.KeyFile, "--tls-client-ca="+certs.CAFile)
		application := m.build(t, "../clients/java/packagetest/spring", "--seqd.addresses="+testenv.FreeAddr(t)+","+n.Addr(),
			"--seqd.tls.ca=file:"+certs.CAFile, "--seqd.tls.cert=file:"+certs.CertFile, "--seqd.tls.key=file:"+certs.KeyFile)
		application.Stderr = t.Output()
		testenv.DieWithTest(application)
		got, err := application.Output()
		requireReply(t, string(got), err, "customized\nstored 1\ncommitted 1\nLIMIT\nCLOSED\n")
	})
}

// maven has a repository of its own, with the client in it. All else comes from the one that built the client, which
// it only reads. So it needs no network, and leaves no copy of the client that could go stale.
type maven struct {
	java, mvn, settings string
	goals               []string
}

func newMaven(t *testing.T) maven {
	t.Helper()
	java, libraries := needJava(t)
	dir := t.TempDir()
	m := maven{java: java, mvn: testenv.Need(t, "mvn", installJava), settings: filepath.Join(dir, "settings.xml")}

	pom, err := os.ReadFile(javaClient + "/pom.xml")
	must(t, err)
	jar, err := os.ReadFile(javaJar)
	must(t, err)
	installed := filepath.Join(dir, "repository/io/seqd/seqd-client", javaVersion, "seqd-client-"+javaVersion)
	must(t, os.MkdirAll(filepath.Dir(installed), 0o700))
	must(t, os.WriteFile(installed+".pom", pom, 0o600))
	must(t, os.WriteFile(installed+".jar", jar, 0o600))

	for _, step := range [][2]string{{"resources", "resources"}, {"compiler", "compile"}, {"dependency", "build-classpath"}} {
		plugin := "maven-" + step[0] + "-plugin"
		version := regexp.MustCompile(plugin + `</artifactId>\s*<version>(.*)<`).FindSubmatch(pom)[1]
		m.goals = append(m.goals, fmt.Sprintf("org.apache.maven.plugins:%s:%s:%s", plugin, version, step[1]))
	}
	built, _, _ := strings.Cut(filepath.ToSlash(libraries[0]), "/io/grpc/")
	must(t, os.WriteFile(m.settings, fmt.Appendf(nil, `<settings>
  <localRepository>%s</localRepository>
  <mirrors><mirror><id>built</id><mirrorOf>*</mirrorOf><url>%s</url></mirror></mirrors>
</settings>`, filepath.Join(dir, "repository"), &url.URL{Scheme: "file", Path: built}), 0o600))
	return m
}

// build compiles a copy of a project, and returns the command that starts its program.
func (m maven) build(t *testing.T, project string, args ...string) *exec.Cmd {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(project)))
	mvn := exec.CommandContext(t.Context(), m.mvn, append([]string{"-B", "-q", "-s", m.settings, "-Dmdep.outputFile=libraries"}, m.goals...)...)
	mvn.Dir, mvn.Env = dir, append(os.Environ(), "MAVEN_OPTS="+strings.Join(briefJVM, " "))
	testenv.DieWithTest(mvn)
	if out, err := mvn.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", mvn, err, out)
	}
	libraries, err := os.ReadFile(filepath.Join(dir, "libraries"))
	must(t, err)
	classPath := []string{filepath.Join(dir, "target/classes"), string(libraries)}
	return exec.CommandContext(t.Context(), m.java, javaArgs(classPath, append([]string{"app.Main"}, args...)...)...)
}
