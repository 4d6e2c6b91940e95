package mask

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/object/fieldpath"
	"github.com/kubectl-usercluster/kubectl-usercluster/reconcilers/internal/plan"
)

var workload = &plan.Object{Ref: plan.Ref{Kind: plan.Deployment}}

func TestNamesThatSayWhatAValueIs(t *testing.T) {
	for hidden, settings := range map[bool]string{
		true: `DB_PASSWORD=x PGPASSWORD=postgres db.password=12 MYSQL_PWD=x SMTP_PASS=x GITHUB_TOKEN=x apiKey=x myAPIKey=x API_KEY_2=x private-key=x
			SECRET_KEY_BASE=x clientSecret=my-own-words AUTH_SECRET=my-own-words secret=Zx81kq AWS_SECRET_ACCESS_KEY=/aB/cD9 passphrase=x secretKey=Zx81kq
			bindPW=x DBPASS=x requirepass=x masterauth=x credentials=Zx81kq routing_key=0a1b2c3d4e5f6a7b8c9d STRIPE_KEY=sk_live_0a1b2c3d4e5f6a7b
			secret=my-own-words secret=admin webhookSecret=my.own.words secretKey=password credentials=cloud-keys creds=x passwords=12 existingApiKey=x apiKeys=x tokens=x fernetKey=x`,
		false: `secretName=x TOKEN_TTL=x passwordFile=x PASSWORD_MIN_LENGTH=8 tokenUrl=x topologyKey=x key=x PUBLIC_KEY=x AWS_ACCESS_KEY_ID=x maxTokens=9
			existingSecret=db1 TLS_SECRET=web existingPasswordSecret=db existingSecretKey=DB_PASS secrets=10 secretKeys=x passwordKey=x proxy_pass=x bypass=x PWD=/srv/app
			USE_TOKEN=true DB_PASSWORD=$(PASSWORD) tls-private-key=/etc/tls/tls.key
			GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/key.json routing_key=orders.created siteKey=0a1b2c3d4e5f6a7b8c9d`,
	} {
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			for _, body := range []plan.Body{
				{"data": plan.Body{name: value}},
				{"env": []any{plan.Body{"name": name, "value": value}}},
				{"args": []any{"--" + name + "=" + value}},
				{"args": []any{"--" + name, value}},
				{"data": plan.Body{"file": "a=b\n" + name + "=" + value + "\n"}},
			} {
				shown := fmt.Sprint(New(workload).Body(body))
				if (shown != fmt.Sprint(body)) != hidden || !strings.Contains(shown, name) {
					t.Errorf("%v is shown as %s", body, shown)
				}
				if written := New(workload, body).Rendering(true).Body(body); fmt.Sprint(written) != fmt.Sprint(body) {
					t.Errorf("%v is rendered as %v", body, written)
				}
			}
			if isCredential(name, value, noNames) != hidden {
				t.Errorf("%s: want %t", setting, hidden)
			}
		}
	}
}

func TestPasswordsWithinTexts(t *testing.T) {
	for text, want := range map[string]string{
		"--password=two words&more":                                "--password=***",
		"mysql -h db --password PW -e x":                           "mysql -h db --password *** -e x",
		"java -Ddb.password=PW -jar a":                             "java -Ddb.password=*** -jar a",
		"user: a\r\npassword: two words\r\nport: 1":                "user: a\r\npassword: ***\r\nport: 1",
		"export TOKEN='it''s'\nrun":                                "export TOKEN='***'\nrun",
		"[db]\npassword = PW\n":                                    "[db]\npassword = ***\n",
		`{"password":"P\"W","token":12,"a":"b"}`:                   `{"password":"***","token":***,"a":"b"}`,
		`[{"name":"DB_PASSWORD","value":"PW"}]`:                    `[{"name":"DB_PASSWORD","value":"***"}]`,
		`["--token","PW"]`:                                         `["--token","***"]`,
		"- name: DB_PASSWORD\n  value: PW\n":                       "- name: DB_PASSWORD\n  value: ***\n",
		"a:\n  privateKey: |\n    one\n    two\n  b: c":            "a:\n  privateKey: |\n    ***\n  b: c",
		"Server=db;Password=P W;Port=1":                            "Server=db;Password=***;Port=1",
		"<password>PW</password>":                                  "<password>***</password>",
		"-----BEGIN EC PRIVATE KEY-----\nabc\n":                    "***",
		"[OUTPUT]\n  HTTP_Passwd  PW\n  Port 1":                    "[OUTPUT]\n  HTTP_Passwd  ***\n  Port 1",
		"requirepass \"two words\"":                                "requirepass \"***\"",
		"a: b\nsecret: my-own-words":                               "a: b\nsecret: ***",
		"- service_key: '0a1b2c3d4e5f6a7b8c9d'":                    "- service_key: '***'",
		"headers:\n  Authorization: Token words":                   "headers:\n  Authorization: Token ***",
		"Bearer eyJh.bGc9":                                         "Bearer ***",
		"curl -H 'X: Basic YWRtaW46cHc=' a":                        "curl -H 'X: Basic ***' a",
		"app:P@W@tcp(db:3306)/shop":                                "app:***@tcp(db:3306)/shop",
		"url: https://hooks.slack.com/services/T0/B0/x9\n":         "url: https://hooks.slack.com/services/***\n",
		"Basic Authentication or a Bearer token":                   "",
		"a:\n  passwords:\n  - PW\n  # b\n  - 'P: W'\n  c:\n  - d": "a:\n  passwords:\n  - ***\n  # b\n  - '***'\n  c:\n  - d",
		"- apiKeys:\r\n    - PW\r\n- a":                            "- apiKeys:\r\n    - ***\r\n- a",
		`{"tokens": ["P]W", PW], "a": ["b"]}`:                      `{"tokens": ["***", ***], "a": ["b"]}`,
		"stringData:\n  A: PW\n\n  B: PW\n\nc: d":                  "stringData:\n  ***\n\nc: d",
		"secretEnv: {A: PW}\nb: c":                                 "secretEnv: {***}\nb: c",
		"password:\n  value: PW\nb: c":                             "password:\n  value: ***\nb: c",
		"privateKey: |\n  one\n\n  two\nb: c":                      "privateKey: |\n  ***\nb: c",
		"secrets:\n- name: a\npullSecrets: [b]\nsecretEnv: {}":     "",
		"secretEnv:\n  - name: A\nstringData:\n\nb: c":             "",
		"Password Reset":                                           "",
		"a\npassword must be long":                                 "",
		"a\n  HTTP_Passwd ${PW}":                                   "",
		"PGPASSWORD=$PW psql":                                      "",
		"password:\n  file: x\n":                                   "",
		`{"token":{"ttl":1}}`:                                      "",
		"run --use-token --verbose":                                "",
		"Enter your password here, or ask for a token: it helps":   "",
	} {
		if want == "" {
			want = text
		}
		if got := shownText(New(workload), text); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
		if got := shownText(New(workload).Rendering(false), text); want != text && got != "***" {
			t.Errorf("%q is rendered as %q, which input would accept", text, got)
		}
	}
}

func TestNamedValueIsKnownApartFromItsName(t *testing.T) {
	form := func(value string) plan.Body {
		return plan.Body{"args": []any{"--password", value}, "dsn": "app:" + value + "@tcp(db)"}
	}
	m := New(workload, form("Hunter2-old"), form("pw"))
	path := fieldpath.Path{fieldpath.Field("args"), fieldpath.Item(1, "Hunter2-old", nil)}
	if live, desired := m.Pair(path, "Hunter2-old", "pw"); live != "*** (before)" || desired != "*** (after)" {
		t.Errorf("got %v and %v", live, desired)
	}
	if shown := fmt.Sprint(m.Body(form("Hunter2-old")), m.Error(errors.New("bad: Hunter2-old"))); strings.Contains(shown, "Hunter2") {
		t.Error(shown)
	}
	if !m.Hides(path, "pw") || m.Hides(path, "--password") {
		t.Error("want only the value hidden")
	}
}

func TestShortValueIsHiddenWhereAServerRejectsIt(t *testing.T) {
	m := New(workload, plan.Body{"token": "abc", "password": int64(1234), "mode": "xyz"})
	got := m.Error(errors.New(`[token: Invalid value: "abc": bad, password: Invalid value: 1234: bad, mode: Unsupported value: "xyz"]`))
	if want := `[token: Invalid value: "***": bad, password: Invalid value: "***": bad, mode: Unsupported value: "xyz"]`; got != want {
		t.Error(got)
	}
}

func TestShortValuesAreHiddenWhole(t *testing.T) {
	m := besideSecret(plan.Body{"a": "x9!", "b": "qzv", "pin": "4821", "password": "abc", "port": "5432", "user": "shop", "c": "true", "d": "admin", "e": "30s"})
	for text, hidden := range map[string]bool{
		"x9!": true, "qzv": true, "4821": true, "abc": true,
		"abcd": false, "5432": false, "shop": false, "true": false, "admin": false, "30s": false,
	} {
		if got := shownText(m, text); (got != text) != hidden {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

func TestDocumentInASecretsAnnotationIsHidden(t *testing.T) {
	body := plan.Body{"metadata": plan.Body{"annotations": plan.Body{"diff": "- path: /data\n  value: {dsn: Zm9ybWVy}\n", "note": "ask the team\n"}}}
	shown := fmt.Sprint(New(&plan.Object{Ref: plan.Ref{Kind: plan.Secret}}, body).Body(body))
	if strings.Contains(shown, "Zm9ybWVy") || !strings.Contains(shown, "ask the team") {
		t.Error(shown)
	}
}

func TestPatchOfASecretIsHidden(t *testing.T) {
	set := plan.Body{"spec": plan.Body{"patches": []any{plan.Body{"kind": "Secret", "name": "db", "patch": `{"stringData":{"a":"Hunter2"}}`}}}}
	if shown := fmt.Sprint(New(workload, set).Body(set)); strings.Contains(shown, "Hunter2") || !strings.Contains(shown, "db") {
		t.Error(shown)
	}
}
