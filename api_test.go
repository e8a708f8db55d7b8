package seqd_test

import (
	"cmp"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

// The generated packages are left to `buf breaking`.
func TestExportedAPIKeepsItsPromises(t *testing.T) {
	hidden := regexp.MustCompile(`/(internal|proto|examples|e2e)(/|$)`)
	var public []string
	for _, pkg := range goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "work") {
		if !hidden.MatchString(pkg) {
			public = append(public, pkg)
		}
	}
	exports := map[string]string{}
	for _, line := range goList(t, append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...) {
		pkg, file, _ := strings.Cut(line, " ")
		exports[pkg] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(pkg string) (io.ReadCloser, error) { return os.Open(exports[pkg]) })

	var offered []string
	for _, path := range public {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				offered = append(offered, features(cmp.Or(strings.TrimSuffix(strings.TrimPrefix(path+"/", module), "/"), "seqd")+"."+name, pkg.Scope().Lookup(name))...)
			}
		}
	}
	testenv.Promised(t, "testdata/promised/go-api.txt", offered)
}

// features has a line for each thing about an object that a program may rely on.
func features(name string, object types.Object) []string {
	if c, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(c.Type()), c.Val())}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + spell(object.Type())}
	}
	var lines []string
	switch underlying := object.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(lines, name+" type struct")
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s field %s %s", name, field.Name(), spell(field.Type()), underlying.Tag(i))))
			}
		}
	default: // an interface is one line, since a new method breaks those who implement it
		lines = append(lines, name+" type "+spell(underlying))
	}
	for receiver, of := range map[string]types.Type{"value": object.Type(), "pointer": types.NewPointer(object.Type())} {
		for method := range types.NewMethodSet(of).Methods() {
			if method.Obj().Exported() {
				lines = append(lines, fmt.Sprintf("%s.%s %s method %s", name, method.Obj().Name(), receiver, spell(method.Type())))
			}
		}
	}
	return lines
}

// spell leaves out the names of parameters, which may change.
func spell(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var vars []*types.Var
			for v := range tuple.Variables() {
				vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
			}
			return types.NewTuple(vars...)
		}
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}
